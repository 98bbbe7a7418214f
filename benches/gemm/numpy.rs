//! NumPy's product, in a Python process that stays alive between rounds.

use std::io::{Read, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use crate::{Product, Result};

pub struct NumPy {
    commands: ChildStdin,
    replies: ChildStdout,
    size: usize,
}

impl NumPy {
    /// The process ends when its input closes.
    pub fn start(python: &str, size: usize, factors: [&[f32]; 2]) -> Result<Self> {
        let mut child = Command::new(python)
            .args(["-c", include_str!("peer.py"), &size.to_string()])
            // With these, OpenBLAS would not pick the kernels for this processor.
            .env_remove("OPENBLAS_CORETYPE")
            .env_remove("OPENBLAS_L2_SIZE")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| format!("cannot start `{python}`: {error}"))?;
        let (mut commands, replies) =
            child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
        commands.write_all(bytemuck::cast_slice(&factors.concat()))?;
        Ok(Self { commands, replies, size })
    }
}

impl Product for NumPy {
    fn run(&mut self) -> Result<()> {
        self.commands.write_all(b"r")?;
        Ok(self.replies.read_exact(&mut [0])?)
    }

    fn read(&mut self) -> Result<Vec<f32>> {
        let mut product = vec![0.0; self.size * self.size];
        self.commands.write_all(b"g")?;
        self.replies.read_exact(bytemuck::cast_slice_mut(&mut product))?;
        Ok(product)
    }
}
