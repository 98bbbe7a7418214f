//! Prints each sentence's similarity to the first, and the start of its embedding.

use std::io::{Write, stdout};

use kernels::Device;
use llama::Source;
use models::MiniLm;

fn main() -> std::process::ExitCode {
    models::main("embed SENTENCE...", |sentences| {
        let model = MiniLm::load(&Device::new()?, &Source::find(MiniLm::NAME)?)?;
        let vectors = models::timed(|| Ok(model.embed(sentences)?.to_vec()?))?;
        for (sentence, vector) in
            sentences.iter().zip(vectors.chunks(vectors.len() / sentences.len()))
        {
            let similarity: f32 = vector.iter().zip(&vectors).map(|(a, b)| a * b).sum();
            writeln!(stdout(), "{similarity:.5}  {:.5?}..  {sentence}", &vector[..4])?;
        }
        Ok(())
    })
}
