//! Typed buffers, and views of them.

mod block;
mod buffer;
mod element;
mod into_view;
mod region;
mod transfer;
mod view;
mod view_mut;

pub(crate) use block::{Block, Initial};
pub use buffer::Buffer;
pub(crate) use element::list_repeated;
pub use element::{Element, ElementType, Scalars};
pub use into_view::{IntoView, IntoViewMut};
pub(crate) use region::Region;
pub use view::View;
pub use view_mut::ViewMut;
