@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> y: array<Particle>;

struct Particle { position: vec3f, mass: f32, velocity: vec3f, age: f32 }

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= n { return; }
    var particle = y[id.x];
    particle.velocity += x[id.x].xyz * (0.125 * particle.mass);
    particle.position += particle.velocity * 0.125;
    particle.age += 0.125;
    y[id.x] = particle;
}
