use kernel_tests::device;
use kernels::*;

use crate::support::assert_refused;
use crate::variants::support::Outcome;

#[test]
fn each_names_its_cause() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let zeros = |shape: &[usize]| Tensor::<f32>::zeros(&device, shape).unwrap();
    let (x, image, weight, two) =
        (&zeros(&[2, 3]), &zeros(&[1, 2, 4, 4]), &zeros(&[2, 2, 3, 3]), &zeros(&[2]));
    let (ids, generator, huge) =
        (&Tensor::zeros(&device, &[3, 3])?, &mut Generator::new(&device, 0)?, usize::MAX);
    assert_refused(x + two, &["add", "[2, 3] and [2] do not broadcast"]);
    assert_refused(two.clone().add_(zeros(&[2, 2])), &["add_", "[2, 2]"]);
    assert_refused(x.reshape(&[INFER, 4]), &["[INFER, 4]", "6 elements"]);
    assert_refused(Tensor::arange(&device, 0, 5, -1), &["steps of -1"]);
    assert_refused(Tensor::arange(&device, 0.0, 1e30, 1.0f32), &["arange"]);
    assert_refused(var(x, [1, -1]), &["named twice"]);
    assert_refused(mse_loss(x, two, Reduction::Mean), &["the target is [2]"]);
    assert_refused(linear_backward(x, x, x), &["the gradient is [2, 3], but must be [2, 2]"]);
    assert_refused(gather(x, 1, ids), &["[3, 3]", "[2, 3]", "but 1"]);
    assert_refused(scatter(x, 0, ids, x), &["the source"]);
    assert_refused(index_select(x, 0, ids), &["must be a vector"]);
    assert_refused(pad(x, &[3, 0], Padding::Reflect), &["too short for `Reflect` to add 3"]);
    assert_refused(pad(x, &[huge, huge], Padding::Constant(0.0)), &["pad", "too many"]);
    assert_refused(stack(&[x, two], 0), &["stack", "[2]"]);
    assert_refused(tril(two, 0), &["two axes"]);
    assert_refused(topk(x, 4, 1), &["k is 4", "3 elements"]);
    assert_refused(histc(x, 4, 1.0, 1.0), &["1 to 1"]);
    assert_refused(
        buffers::inclusive_sum(x.view()?, &mut device.zeros(5)?),
        &["5 elements, but must have 6"],
    );
    assert_refused(dropout(x, 1.5, generator), &["p is 1.5"]);
    assert_refused(multinomial(x, 4, false, generator), &["cannot draw 4 samples"]);
    assert_refused(rand::<f32>(&[huge], generator), &["rand"]);
    let conv = |options| conv2d(image, weight, None, options);
    assert_refused(conv(Conv::new().stride(0)), &["the stride is [0]"]);
    assert_refused(conv(Conv::new().padding(huge)), &["the padding"]);
    assert_refused(conv(Conv::new().padding(1 << 29)), &["conv2d"]);
    assert_refused(conv(Conv::new().stride([1])), &["an array of 2"]);
    assert_refused(conv(Conv::new().dilation(2)), &["spans 5", "spans 4"]);
    assert_refused(conv(Conv::new().groups(0)), &["0 groups"]);
    assert_refused(conv(Conv::new().groups(2)), &["has 2 channels", "2 × 2"]);
    assert_refused(conv2d(image, weight, Some(x), Conv::new()), &["the bias is [2, 3]"]);
    assert_refused(conv1d(image, weight, None, Conv::new()), &["[batch, channels, length]"]);
    assert_refused(
        conv_transpose2d(image, weight, None, Conv::new().output_padding(1)),
        &["the output padding is 1"],
    );
    assert_refused(
        conv_transpose2d(image, weight, None, Conv::new().padding(3)),
        &["padding of 3"],
    );
    assert_refused(max_pool2d(image, Pool::new(2).padding(2)), &["half the window"]);
    assert_refused(max_pool2d(image, Pool::new(2).dilation(2).padding(2)), &["spans [3, 3]"]);
    assert_refused(avg_pool2d(image, Pool::new(200)), &["16384"]);
    assert_refused(interpolate(image, [0, 2], Interpolation::Nearest), &["[0, 2]"]);
    assert_refused(group_norm(image, 3, two, two, 1e-5), &["3 groups do not divide 2"]);
    assert_refused(batch_norm(image, x, two, two, two, 1e-5), &["the mean is [2, 3]"]);
    assert_refused(fft(x), &["[.., n, 2]"]);
    assert_refused(irfft(&zeros(&[3, 2]), 0), &["the length is 0"]);
    Ok(())
}
