//! A hub on localhost that serves one model, `owner/model`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use llama::{Hub, Source};
use ring::digest::{SHA256, digest};
use tempfile::TempDir;

pub const COMMIT: &str = "c0ffee";

#[derive(Default)]
pub struct State {
    pub files: HashMap<String, Vec<u8>>,
    /// The token that the model is gated by.
    pub token: Option<&'static str>,
    pub fault: Option<Fault>,
    /// The head of each request so far, in lower case.
    pub requests: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// Hangs up with no answer.
    Down,
    CutsBody,
    FlipsBit,
    IgnoresRange,
}

pub struct MockHub {
    pub hub: Hub,
    state: Arc<Mutex<State>>,
    _cache: TempDir,
}

impl MockHub {
    pub fn serve(files: &[(&str, &[u8])]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let files = files.iter().map(|&(name, bytes)| (name.into(), bytes.into())).collect();
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let (shared, address) = (state.clone(), endpoint.clone());
        thread::spawn(move || {
            for stream in listener.incoming() {
                shared.lock().unwrap().answer(&stream.unwrap(), &address);
            }
        });
        let cache = tempfile::tempdir().unwrap();
        let hub = Hub { endpoint, cache: cache.path().into(), token: None, offline: false };
        Self { hub, state, _cache: cache }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn source(&self) -> Source {
        Source::on_hub(self.hub.clone(), "owner/model").unwrap()
    }
}

impl State {
    fn answer(&mut self, mut stream: &TcpStream, address: &str) {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let request = lines.join("\n").to_lowercase();
        if self.fault != Some(Fault::Down) {
            let (head, mut body) = self.respond(&request, address);
            let length = body.len();
            match self.fault {
                _ if request.starts_with("head") => body.clear(),
                Some(Fault::CutsBody) => body.truncate(length / 2),
                Some(Fault::FlipsBit) if length > 0 => body[0] ^= 1,
                _ => {}
            }
            let head =
                format!("HTTP/1.1 {head}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n");
            stream.write_all(&[head.as_bytes(), &body].concat()).ok();
        }
        self.requests.push(request);
    }

    /// Redirects as the real hub does: weights to a full address, small files to a path.
    fn respond(&self, request: &str, address: &str) -> (String, Vec<u8>) {
        let path = request.split(' ').nth(1).unwrap();
        let name = path.rsplit('/').next().unwrap();
        let stored = path.starts_with("/store/");
        if self.token.is_some_and(|token| !request.contains(&format!("bearer {token}"))) {
            return ("401 Unauthorized".into(), vec![]);
        }
        let known = stored || path.starts_with("/owner/model/resolve/");
        let Some(bytes) = self.files.get(name).filter(|_| known) else {
            return ("404 Not Found".into(), vec![]);
        };
        let hash = digest(&SHA256, bytes);
        let etag: String = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let start = request.lines().find_map(|line| line.strip_prefix("range: bytes="));
        let commit = format!("x-repo-commit: {COMMIT}");
        match start.filter(|_| self.fault != Some(Fault::IgnoresRange)) {
            _ if !stored && name.ends_with(".safetensors") => {
                let linked = format!("x-linked-etag: \"{etag}\"\r\nx-linked-size: {}", bytes.len());
                (
                    format!(
                        "302 Found\r\nlocation: {address}/store/{name}\r\n{commit}\r\n{linked}"
                    ),
                    vec![],
                )
            }
            _ if !stored => (format!("307 Temporary Redirect\r\nlocation: /store/{name}"), vec![]),
            Some(start) => {
                let start: usize = start.trim_end_matches('-').parse().unwrap();
                ("206 Partial Content".into(), bytes[start..].into())
            }
            None => (format!("200 OK\r\n{commit}\r\netag: W/\"{etag}\""), bytes.clone()),
        }
    }
}
