//! Buffers of more than numbers: `bool`s, enums, and a generic struct that holds them.

use crate::code::list;
use crate::scope::Generator;
use crate::types::Ty;

impl Generator {
    /// The program's struct and its declaration. Some are instances of a generic one with no gaps.
    pub fn record(&mut self) -> (Ty, String) {
        if !self.one_in(3) {
            let fields: Vec<_> = (0..self.rng.usize(2..=3)).map(|_| self.any_type(1)).collect();
            let named = list(fields.iter().enumerate().map(|(i, ty)| format!("pub f{i}: {ty}")));
            return (Ty::Record(fields), format!("pub struct Record {{ {named} }}"));
        }
        let (number, item, last) = (self.number_type(), self.byte_type(), self.byte_type());
        let digits = number.to_string().replace(char::is_alphabetic, "");
        let bits: usize = digits.parse().expect("a number's name ends in its width");
        let count = (bits / 8).max(self.pick(&[2, 4])) - 1;
        let declaration = format!(
            "#[repr(C)] pub struct Stored<T, const N: usize> {{ pub f0: T, pub f1: [{item}; N], \
             pub f2: {last} }}\npub type Record = Stored<{number}, {count}>;"
        );
        let record = Ty::Record(vec![number, Ty::Array(Box::new(item), count), last]);
        self.stored_record = Some(record.clone());
        (record, declaration)
    }

    /// The type of the elements that the kernel reads and writes.
    pub fn stored_type(&mut self) -> Ty {
        match (self.stored_record.clone(), self.rng.u32(0..8)) {
            (Some(record), 0..6) => record,
            (_, 0) => self.byte_type(),
            (_, 1) => Ty::Array(Box::new(self.byte_type()), self.pick(&[3, 4, 8])),
            _ => self.element_type(),
        }
    }

    fn byte_type(&mut self) -> Ty {
        self.pick(&[Ty::Bool, Ty::Mode])
    }
}
