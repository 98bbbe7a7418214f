//! Times what a launch costs the host, beside two ways to write it against wgpu by hand.
//!
//! `cargo bench --bench host` needs a wgpu adapter. The clock is this thread's processor time, from
//! the first launch until all are done. So it has wgpu's and the driver's share, but no waits.

use cpu_time::ThreadTime;
use kernel_benches::Result;
use kernels::runtime::prelude::*;
use wgpu::util::DeviceExt;

const ROUNDS: usize = 15;
const LEN: usize = 64;

#[kernel(workgroup_size = 64, cpu = false)]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] += a * x[i];
    }
}

const BY_HAND: &str = "
    @group(0) @binding(0) var<uniform> a: f32;
    @group(0) @binding(1) var<storage> x: array<f32>;
    @group(0) @binding(2) var<storage, read_write> y: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        y[id.x] += a * x[id.x];
    }";

struct ByHand {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    buffers: [wgpu::Buffer; 2],
}

impl ByHand {
    fn new(x: &Buffer<f32>, y: &Buffer<f32>) -> Result<Self> {
        let (device, queue) = x.device().as_wgpu().ok_or("not a wgpu device")?;
        let pipeline = kernel_benches::by_hand::pipeline(device, BY_HAND);
        let buffers = [x.to_wgpu()?, y.to_wgpu()?];
        Ok(Self { device: device.clone(), queue: queue.clone(), pipeline, buffers })
    }

    fn bind(&self) -> wgpu::BindGroup {
        let a = self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: &1f32.to_le_bytes(),
            usage: wgpu::BufferUsages::UNIFORM,
        });
        let entries = std::iter::once(&a).chain(&self.buffers).zip(0..).map(|(buffer, binding)| {
            wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }
        });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &Vec::from_iter(entries),
        })
    }

    /// One submission, with a pass of `count` launches for each bind group.
    fn submit(&self, groups: impl Iterator<Item = wgpu::BindGroup>, count: usize) -> Result<()> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        for group in groups {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &group, &[]);
            (0..count).for_each(|_| pass.dispatch_workgroups(1, 1, 1));
        }
        self.queue.submit([encoder.finish()]);
        Ok(())
    }
}

/// Queues `count` launches.
type Job = Box<dyn Fn(&Buffer<f32>, &mut Buffer<f32>) -> Result<()>>;
type Way = fn(usize, &Buffer<f32>, &mut Buffer<f32>) -> Result<Job>;

const WAYS: [(&str, Way); 4] = [
    ("by hand: new uniforms and pass each", |count, x, y| {
        let hand = ByHand::new(x, y)?;
        Ok(Box::new(move |_, _| hand.submit((0..count).map(|_| hand.bind()), 1)))
    }),
    ("by hand: one pass, the same arguments", |count, x, y| {
        let hand = ByHand::new(x, y)?;
        let group = hand.bind();
        Ok(Box::new(move |_, _| hand.submit([group.clone()].into_iter(), count)))
    }),
    ("launch", |count, _, _| Ok(Box::new(move |x, y| Ok(launch(count, x, y)?)))),
    ("replay", |count, x, y| {
        let (recording, ()) = x.device().record(|| launch(count, x, y))?;
        Ok(Box::new(move |_, _| Ok(recording.replay()?)))
    }),
];

fn launch(count: usize, x: &Buffer<f32>, y: &mut Buffer<f32>) -> std::result::Result<(), Error> {
    (0..count).try_for_each(|_| saxpy::launch(x.device(), Grid::threads(LEN), 1.0, x, &mut *y))
}

fn main() -> Result<()> {
    let device = Device::gpu()?;
    println!("µs of the host's time a launch, on {}", device.info());
    [5000, 500].into_iter().try_for_each(measure)
}

fn measure(count: usize) -> Result<()> {
    let mut runs = Vec::new();
    for (name, way) in WAYS {
        // On one device, each would pay for the command buffers that the others left in its pools.
        let device = Device::gpu()?;
        let (x, mut y) = (device.upload(&[1.0; LEN])?, device.zeros(LEN)?);
        runs.push((name, way(count, &x, &mut y)?, x, y, Vec::new()));
    }
    for _ in 0..ROUNDS {
        for (_, job, x, y, times) in &mut runs {
            let start = ThreadTime::now();
            job(x, y)?;
            x.device().sync()?;
            times.push(start.elapsed().as_secs_f64() * 1e6 / count as f64);
        }
    }
    println!("\n{:38} {:>8} {:>16}", format!("{count} launches and a wait"), "median", "quartiles");
    for (name, _, _, y, mut times) in runs {
        if y.to_vec()? != [(ROUNDS * count) as f32; LEN] {
            return Err(format!("{name}: some launches were lost").into());
        }
        times.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarter| times[ROUNDS * quarter / 4]);
        println!("{name:38} {median:>8.2} {:>16}", format!("{low:.2} to {high:.2}"));
    }
    Ok(())
}
