//! Rust source, with one `let` for each block.
//!
//! Each `let` opens a scope in the debug information, and LLVM overflows its stack on a few
//! thousand within one another. So a block declares all its variables first, and then assigns them.

#[derive(Default)]
pub struct Text {
    innermost: Block,
    outer: Vec<Block>,
}

#[derive(Default)]
struct Block {
    patterns: String,
    types: String,
    statements: String,
}

impl Text {
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.innermost.statements += line.as_ref();
        self.innermost.statements.push('\n');
    }

    /// Adds a variable, which the caller assigns before it is read.
    pub fn declare(&mut self, name: &str, ty: &str) {
        self.innermost.patterns += &format!("mut {name}, ");
        self.innermost.types += &format!("{ty}, ");
    }

    pub fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()));
        self.outer.push(std::mem::take(&mut self.innermost));
    }

    pub fn close(&mut self) {
        let block = self.take();
        self.innermost = self.outer.pop().unwrap_or_default();
        self.line(block + "}");
    }

    /// What the innermost block holds so far.
    pub fn take(&mut self) -> String {
        let Block { patterns, types, statements } = std::mem::take(&mut self.innermost);
        if patterns.is_empty() {
            statements
        } else {
            format!("let ({patterns}): ({types});\n{statements}")
        }
    }
}
