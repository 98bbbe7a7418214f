//! The operations that commands are part of.

use std::cell::RefCell;
use std::sync::Arc;

use crate::pool::FastMap;

/// The minimum FLOPs and bytes that an operation needs, however it is implemented.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// Floating-point operations. A multiply-add is two.
    pub flops: u64,
    /// Bytes read and written.
    pub bytes: u64,
}

impl Work {
    /// Makes a `Work` from the number of floating-point operations and the number of bytes read and written.
    pub const fn new(flops: u64, bytes: u64) -> Self {
        Self { flops, bytes }
    }
}

/// One occurrence of an operation. Its address tells it from the others.
pub(crate) struct Call {
    pub name: &'static str,
    pub work: Work,
    pub outer: Option<Arc<Call>>,
}

thread_local! {
    /// The innermost last.
    static CALLS: RefCell<Vec<Arc<Call>>> = const { RefCell::new(Vec::new()) };
}

type Copies = FastMap<*const Call, Arc<Call>>;

impl Call {
    /// Makes a call this thread's current one, until it leaves.
    pub fn enter(name: &'static str, work: Work) -> Arc<Self> {
        let call = Arc::new(Self { name, work, outer: Self::current() });
        // A thread that is ending goes without.
        let _ = CALLS.try_with(|calls| calls.borrow_mut().push(call.clone()));
        call
    }

    pub fn leave(self: &Arc<Self>) {
        let _ = CALLS.try_with(|calls| calls.borrow_mut().retain(|call| !Arc::ptr_eq(call, self)));
    }

    pub fn current() -> Option<Arc<Self>> {
        CALLS.try_with(|calls| calls.borrow().last().cloned()).ok().flatten()
    }

    /// New occurrences of recorded calls, within the current one.
    pub fn repeat(calls: &[Option<Arc<Self>>]) -> Vec<Option<Arc<Self>>> {
        Self::copy_all(calls, None, Self::current().as_ref())
    }

    /// Copies the calls and those around them, with `new_root` in the place of `root`.
    pub fn copy_all(
        calls: &[Option<Arc<Self>>],
        root: Option<&Arc<Self>>,
        new_root: Option<&Arc<Self>>,
    ) -> Vec<Option<Arc<Self>>> {
        let mut copies = Copies::default();
        calls.iter().map(|call| Self::copy(call.as_ref(), [root, new_root], &mut copies)).collect()
    }

    fn copy(
        call: Option<&Arc<Self>>,
        roots @ [root, new_root]: [Option<&Arc<Self>>; 2],
        copies: &mut Copies,
    ) -> Option<Arc<Self>> {
        let Some(call) = call.filter(|call| root.is_none_or(|root| !Arc::ptr_eq(call, root)))
        else {
            return new_root.cloned();
        };
        if let Some(copy) = copies.get(&Arc::as_ptr(call)) {
            return Some(copy.clone());
        }
        let outer = Self::copy(call.outer.as_ref(), roots, copies);
        let copy = Arc::new(Self { outer, ..**call });
        copies.insert(Arc::as_ptr(call), copy.clone());
        Some(copy)
    }
}
