//! Naming a group of launches, such as one call of a library.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::Device;
use crate::pool::FastMap;

/// What a piece of work has to do at the least, whichever way it is done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// Floating-point operations. A multiply-add is two.
    pub flops: u64,
    /// Bytes read and written.
    pub bytes: u64,
}

impl Work {
    /// So many floating-point operations, and so many bytes read and written.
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

/// While it lives, this thread's launches and transfers count towards one operation.
/// [`Device::operation`] makes one.
#[must_use = "the operation ends when this is dropped"]
pub struct Operation {
    call: Option<Arc<Call>>,
    thread_bound: PhantomData<*const ()>,
}

impl Device {
    /// Begins an operation, for which a profile gives the time and the rates. Operations may nest,
    /// and a recording keeps them.
    ///
    /// Outside a profile or a recording it does nothing, and `work` is not called.
    #[inline]
    pub fn operation(&self, name: &'static str, work: impl FnOnce() -> Work) -> Operation {
        let call = (self.is_profiling() || self.is_recording()).then(|| enter(name, work()));
        Operation { call, thread_bound: PhantomData }
    }
}

fn enter(name: &'static str, work: Work) -> Arc<Call> {
    let call = Arc::new(Call { name, work, outer: Call::current() });
    // A thread that is ending goes without.
    let _ = CALLS.try_with(|calls| calls.borrow_mut().push(call.clone()));
    call
}

impl Drop for Operation {
    #[inline]
    fn drop(&mut self) {
        if let Some(own) = &self.call {
            let _ = CALLS.try_with(|calls| calls.borrow_mut().retain(|c| !Arc::ptr_eq(c, own)));
        }
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Operation").field(&self.call.as_ref().map(|call| call.name)).finish()
    }
}
