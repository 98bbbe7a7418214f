//! The tensors that a view was taken from. A write to the view would not reach them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

#[derive(Default)]
pub struct Lineage {
    source: Option<Arc<Ancestor>>,
    /// Made when the first view is taken.
    own: OnceLock<Arc<Ancestor>>,
}

struct Ancestor {
    is_alive: AtomicBool,
    source: Option<Arc<Ancestor>>,
}

impl Lineage {
    /// That of a new view of this tensor.
    pub fn descend(&self) -> Self {
        let own = self.own.get_or_init(|| {
            Arc::new(Ancestor { is_alive: true.into(), source: self.living().cloned() })
        });
        Self { source: Some(own.clone()), own: OnceLock::new() }
    }

    pub fn has_living_source(&self) -> bool {
        self.living().is_some()
    }

    fn living(&self) -> Option<&Arc<Ancestor>> {
        std::iter::successors(self.source.as_ref(), |ancestor| ancestor.source.as_ref())
            .find(|ancestor| ancestor.is_alive.load(Ordering::Relaxed))
    }
}

impl Drop for Lineage {
    fn drop(&mut self) {
        self.own.get().inspect(|own| own.is_alive.store(false, Ordering::Relaxed));
    }
}

/// A loop, since a long chain would overflow the stack.
impl Drop for Ancestor {
    fn drop(&mut self) {
        while let Some(mut next) = self.source.take().and_then(Arc::into_inner) {
            self.source = next.source.take();
        }
    }
}
