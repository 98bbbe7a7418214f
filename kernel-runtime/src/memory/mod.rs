//! Typed buffers, and views of them.

mod buffer;
mod element;
mod into_view;
mod region;
mod view;
mod view_mut;

pub use buffer::Buffer;
pub use element::Element;
pub use into_view::{IntoView, IntoViewMut};
pub(crate) use region::Region;
pub use view::View;
pub use view_mut::ViewMut;
