//! Loops that check shapes, say where they failed, can be seen into, and can be stopped.

mod row_loops;
mod scope;
mod scoped_array;
mod state;
mod trace;
mod while_loop;

pub use scope::Scope;
pub use scoped_array::ScopedArray;
pub use state::{LoopState, ShapeInvariant};
pub use trace::{ShapeTrace, TracedShape};
pub use while_loop::WhileLoop;
