//! Vectors, quaternions and matrices against the `glam` crate, and complex numbers.

use kernel_runtime::math::{BVec3, Complex, GlamSlice, Quat};
use kernel_runtime::prelude::*;
use kernel_tests::assert_close;

use crate::support::map;

/// Two vectors each, with lanes between -1 and 1.
fn samples() -> Vec<[[f32; 4]; 2]> {
    let mut source = fastrand::Rng::with_seed(7);
    let mut vector = || [(); 4].map(|()| source.f32() * 2.0 - 1.0);
    let edges = [
        [[0.0, 0.0, -1.0, 0.0], [0.0, 0.0, 1.0, 0.0]],
        [[0.5, 0.25, 0.25, 0.5], [0.5, 0.25, 0.25, 0.5]],
    ];
    (0..200).map(|_| [vector(), vector()]).chain(edges).collect()
}

/// A test that one text gives glam's results with our types, on the host and on the device.
macro_rules! like_glam {
    ($name:ident, $count:literal, |$a:ident, $b:ident| { $($setup:tt)* } $($value:expr),* $(,)?) => {
        #[test]
        fn $name() -> Result<(), Error> {
            #[device]
            fn ours([a, b]: [[f32; 4]; 2]) -> [[f32; 4]; $count] {
                let ($a, $b) = (Vec4::from_array(a), Vec4::from_array(b));
                $($setup)*
                [$(($value).to_array()),*]
            }

            fn theirs([a, b]: [[f32; 4]; 2]) -> [[f32; 4]; $count] {
                #[allow(unused_imports)]
                use glam::{Mat2, Mat3, Mat4, Quat, Vec2, Vec3, Vec4, swizzles::*, vec4};
                let ($a, $b) = (Vec4::from_array(a), Vec4::from_array(b));
                $($setup)*
                [$(($value).to_array()),*]
            }

            #[kernel(workgroup_size = 64)]
            fn run(inputs: &[[[f32; 4]; 2]], results: &mut [[[f32; 4]; $count]]) {
                if let Some(&input) = inputs.get(global_id().x) {
                    results[global_id().x] = ours(input);
                }
            }

            let inputs = samples();
            let results = map(&device_or_skip!(), &inputs, |d, grid, x, y| run::launch(d, grid, x, y))?;
            for (input, on_device) in inputs.into_iter().zip(results) {
                let (on_host, expected) = (ours(input), theirs(input));
                for (i, text) in [$(stringify!($value)),*].into_iter().enumerate() {
                    for actual in [on_device[i], on_host[i]] {
                        let is_close = glam::Vec4::from(actual).abs_diff_eq(expected[i].into(), 2e-5);
                        assert!(is_close, "{text} of {input:?} is {actual:?}, not {:?}", expected[i]);
                    }
                }
            }
            Ok(())
        }
    };
}

like_glam!(vectors_are_like_glams, 23, |a, b| {
        let (u, n) = (a.xyz().normalize(), b.xyz().normalize());
        let (mask, (tangent, bitangent)) = (a.cmplt(b), n.any_orthonormal_pair());
        let mixed = (mask & a.cmpge(Vec4::ZERO)) ^ (!a.cmpgt(b * 0.5) | a.cmpeq(b));
        let (p, q) = (Vec2::from_angle(a.w * 3.0), Vec2::from_angle(b.w * 3.0));
        let flag = |holds: bool| if holds { 1.0f32 } else { 0.0 };
        let wild = Vec4::select(a.cmple(Vec4::splat(-0.7)), Vec4::INFINITY, a);
    }
    a.wzyx() + b.xy().yyxx() + a.zzw().zxyy() + b.wx().xyy().extend(0.0),
    a * Vec4::X + b * Vec4::NEG_W + Vec4::AXES[a.max_position()] + Vec4::NEG_ONE,
    Vec4::select(mixed, a, b).with_y(b.min_position() as f32),
    vec4(flag(mask.any()), flag(mask.all()), mixed.bitmask() as f32, a.cmpne(b).bitmask() as f32),
    vec4(flag(wild.is_finite()), flag(a.is_nan()), flag(a.abs_diff_eq(b, 0.9)), a.distance_squared(b)),
    a.min(Vec4::MAX).max(Vec4::MIN).max(Vec4::NEG_INFINITY),
    (a * 9.0).as_ivec4().as_vec4() + (b * 9.0).as_uvec4().as_vec4(),
    (a.xy() * 9.0).as_ivec2().as_vec2().xyxy() + (b.xyz() * 9.0).as_uvec3().as_vec3().xyzz(),
    a.fract_gl() + (b * 2.0).saturate() + a.copysign(b) + a.midpoint(b),
    (a * 4.0).rem_euclid(Vec4::splat(1.5)) + (a * 4.0).div_euclid(Vec4::splat(1.5)),
    a.smoothstep(Vec4::splat(-0.5), b + 2.0),
    a.clamp_length_max(1.0) + a.try_normalize().unwrap_or(b) + (a * 0.0).normalize_or(b),
    a.project_onto(b) + 2.0 * b.reject_from(a),
    (u.project_onto_normalized(n) + 2.0 * n.reject_from_normalized(u)).extend(a.length_recip()),
    u.reflect(n).extend(0.0),
    u.refract(n, 0.7).extend(0.0),
    u.refract(n, 1.5).extend(0.0),
    tangent.extend(u.angle_between(n).cos()),
    bitangent.extend(0.0),
    (Vec3::Y + Vec3::NEG_Z).with_x(a.x).extend(0.0),
    p.rotate(b.xy()).xyxy(),
    p.perp().xyxy(),
    vec4(p.to_angle(), p.perp_dot(q), p.angle_to(q).cos(), p.angle_to(q).signum()),
);

like_glam!(rotations_are_like_glams, 17, |a, b| {
        let (p, q) = (Quat::from_vec4(a).normalize(), Quat::from_array(b.to_array()).normalize());
        let (u, n) = (a.xyz().normalize(), b.xyz().normalize());
        let (axis, angle) = p.to_axis_angle();
        let mut chain = Quat::IDENTITY;
        chain *= Quat::from_rotation_x(a.x) * Quat::from_rotation_y(a.y) * Quat::from_rotation_z(a.z);
    }
    p * q, p.inverse() + q.conjugate() * 2.0, -p - Quat::from_xyzw(a.w, a.z, a.y, a.x), chain,
    (p * b.xyz()).extend(p.dot(q)), axis.extend(angle),
    Quat::from_axis_angle(n, a.w * 6.0), Quat::from_scaled_axis(a.xyz()), Quat::from_scaled_axis(Vec3::ZERO),
    Quat::from_rotation_axes(p * Vec3::X, p * Vec3::Y, p * Vec3::Z),
    Quat::from_mat3(&Mat3::from_quat(q)), Quat::from_mat4(&Mat4::from_quat(p)),
    (Quat::from_rotation_arc(u, n) * u).extend(0.0),
    p.lerp(q, 0.3), p.slerp(q, 0.3), p.slerp(-p, 0.5),
    vec4(p.angle_between(q).cos(), (p + q).length(), (p - q).length_squared(), p.xyz().z),
);

like_glam!(matrices_are_like_glams, 14, |a, b| {
        let (turn, v) = (Quat::from_vec4(a).normalize(), b.xyz());
        let strong = Mat4::from_cols(a, b, a.wzxy(), b.ywxz()) + Mat4::from_diagonal(b + 5.0);
        let three = Mat3::from_mat4(strong);
        let two = Mat2::from_cols(a.xy(), b.xy()) + Mat2::IDENTITY * 3.0;
        let placed = Mat4::from_scale_rotation_translation(v + 2.0, turn, a.xyz());
        let flat = Mat3::from_scale_angle_translation(b.xy(), a.x * 3.0, a.zw());
        let mut chain = Mat4::from_rotation_x(a.x) * Mat4::from_rotation_y(a.y) * Mat4::from_rotation_z(a.z);
        chain *= Mat4::from_translation(v) * Mat4::from_scale(a.xyz());
        let spin = Mat3::from_rotation_x(a.x) * Mat3::from_rotation_y(a.y) * Mat3::from_rotation_z(a.z);
    }
    strong.inverse() * vec4(4.0, -8.0, 12.0, 7.0), (three.inverse() * v * 5.0).extend(0.0),
    (two.inverse() * b.zw()).xyxy(), (Mat2::from_angle(a.x * 3.0) * b.xy()).xyxy(),
    strong.try_inverse().unwrap_or(chain).row(1) + Mat4::ZERO.try_inverse().unwrap_or(chain).col(2),
    vec4(two.determinant() / 9.0, three.determinant() / 125.0, strong.determinant() / 625.0, 0.0),
    placed.transform_point3(v).extend(0.0), placed.transform_vector3(v).extend(0.0),
    strong.project_point3(v * 0.3).extend(0.0), chain * b, (spin * v).extend(0.0),
    flat.transform_point2(b.zw()).xyxy() + flat.transform_vector2(b.zw()).yxyx(),
    Mat4::from_axis_angle(v.normalize(), a.w) * Mat4::from_rotation_translation(turn, v) * b,
    Mat4::from_mat3(Mat3::from_axis_angle(v.normalize(), a.w)) * a,
);

#[kernel(workgroup_size = 2)]
fn place(keep: BVec3, turns: &[Quat], models: &[Mat4], points: &mut [Vec4<f32>]) {
    let i = global_id().x;
    let turned = Vec3::select(keep, points[i].xyz(), turns[i] * points[i].xyz());
    points[i] = models[i] * turned.extend(1.0) + global_id().as_vec3().xxxx();
}

#[test]
fn glams_types_convert_and_upload_in_place() -> Result<(), Error> {
    let device = device_or_skip!();
    let turns = [glam::Quat::from_rotation_z(1.0), glam::Quat::from_rotation_x(-2.0)];
    let models = turns.map(|turn| glam::Mat4::from_rotation_translation(turn, glam::Vec3::Y));
    let before = [glam::vec4(1.0, 2.0, 3.0, 0.0), glam::vec4(-4.0, 5.0, 0.5, 0.0)];
    let keep = glam::BVec3::new(false, true, false);
    assert_eq!(models.as_elements().as_ptr().addr(), models.as_ptr().addr());

    let buffers = (device.upload(turns.as_elements())?, device.upload(models.as_elements())?);
    let (mut points, mut after) = (device.upload(before.as_elements())?, before);
    place::launch(&device, Grid::groups(1), keep.into(), &buffers.0, &buffers.1, &mut points)?;
    points.read_into(after.as_elements_mut())?;
    for (i, point) in before.map(glam::Vec4::truncate).into_iter().enumerate() {
        let turned = glam::Vec3::select(keep, point, turns[i] * point);
        assert!(after[i].abs_diff_eq(models[i] * turned.extend(1.0) + i as f32, 1e-5), "{after:?}");
    }

    let (matrix, turn) = (Mat4::from(models[1]), Quat::from(turns[1]));
    assert_eq!((matrix.row(1).w, turn.x), (1.0, turns[1].x));
    assert_eq!((glam::Mat4::from(matrix), glam::Quat::from(turn)), (models[1], turns[1]));
    assert_eq!(Vec3::from(glam::Vec3A::from(vec3(1.0, 2.0, 3.0))), vec3(1.0, 2.0, 3.0));
    assert_eq!(glam::IVec2::from(vec2(-1, 2)), glam::ivec2(-1, 2));
    Ok(())
}

#[kernel(workgroup_size = 1)]
fn complex_maths(a: Complex<f32>, b: Complex<f32>, y: &mut [f32]) {
    let mut sum = Complex::ZERO;
    sum += a * 2.0 - Complex::ONE;
    sum *= Complex::I;
    sum -= -b.conj() / 2.0;
    let polar = Complex::new(a.norm(), a.arg());
    let results =
        [a * b, a / b, a.inv(), sum, polar, a.sqrt(), (-a).sqrt(), a.powf(2.0), b.exp(), a.ln()];
    for (pair, result) in y.chunks_mut(2).zip(results) {
        (pair[0], pair[1]) = (result.re, result.im);
    }
}

#[test]
fn complex_numbers_follow_their_definitions() -> Result<(), Error> {
    let device = device_or_skip!();
    let (a, b, mut y) = (Complex::new(3.0, 4.0), Complex::new(1.0, -2.0), device.zeros(20)?);
    complex_maths::launch(&device, Grid::groups(1), a, b, &mut y)?;
    let (e, angle) = (1f64.exp(), 4f64.atan2(3.0));
    let expected = [
        [11.0, -2.0],
        [-1.0, 2.0],
        [0.12, -0.16],
        [-7.5, 6.0],
        [5.0, angle],
        [2.0, 1.0],
        [1.0, -2.0],
        [-7.0, 24.0],
        [e * 2f64.cos(), -e * 2f64.sin()],
        [5f64.ln(), angle],
    ];
    assert_close(&y.to_vec()?, expected.as_flattened(), 1e-5);
    Ok(())
}

#[kernel(workgroup_size = 2)]
fn running_sums(z: &mut [Complex<f32>]) {
    let i = local_index();
    z[i] = 2.0 * workgroup::inclusive_sum(z[i]);
    z[i] /= Complex::I;
    z[i] *= 2.0;
    z[i] /= 8.0;
}

#[test]
fn a_buffer_holds_complex_numbers() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut z = device.upload(&[Complex::new(2.0, 4.0), Complex::new(6.0, -2.0)])?;
    running_sums::launch(&device, Grid::groups(1), &mut z)?;
    assert_eq!(z.to_vec()?, [Complex::new(2.0, -1.0), Complex::new(1.0, -4.0)]);
    Ok(())
}
