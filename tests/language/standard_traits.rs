//! The traits of `core`, written by hand and derived.

use std::cmp::{self, Ordering};
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

use kernel_runtime::prelude::*;

use self::types::*;

#[device]
mod types {
    use std::cmp::Ordering;
    use std::num::TryFromIntError;
    use std::ops::{Add, Index, IndexMut};

    use kernel_runtime::prelude::*;

    #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Card {
        Number(u32),
        #[default]
        Jack,
        Pair(u32, u32),
    }

    #[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
    pub struct Score {
        pub points: f32,
        pub card: Card,
        pub extra: [Option<u8>; 2],
    }

    /// Ordered backwards, and equal modulo 4.
    #[derive(Clone, Copy, Eq)]
    pub struct Residue(pub u32);

    impl PartialEq for Residue {
        fn eq(&self, other: &Self) -> bool {
            self.0 % 4 == other.0 % 4
        }
    }

    impl PartialEq<u32> for Residue {
        fn eq(&self, other: &u32) -> bool {
            self.0 == *other
        }
    }

    impl Ord for Residue {
        fn cmp(&self, other: &Self) -> Ordering {
            (self.0 % 4).cmp(&(other.0 % 4)).reverse()
        }
    }

    impl PartialOrd for Residue {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }

    impl Default for Residue {
        fn default() -> Self {
            Self(6)
        }
    }

    impl Add<&Residue> for Residue {
        type Output = u32;

        fn add(self, other: &Residue) -> Self::Output {
            self.0 + other.0
        }
    }

    /// Counts its generations.
    #[derive(Default)]
    pub struct Heir(pub u32);

    impl Clone for Heir {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }

    #[derive(Clone, Default)]
    pub struct Family<T> {
        pub heirs: [Heir; 2],
        pub other: Option<T>,
        pub residue: Residue,
    }

    impl From<u32> for Residue {
        fn from(value: u32) -> Self {
            Self(value + 1)
        }
    }

    impl From<Vec2<f32>> for Residue {
        fn from(value: Vec2<f32>) -> Self {
            Self(value.y as u32)
        }
    }

    impl From<Residue> for f32 {
        fn from(residue: Residue) -> f32 {
            residue.0 as f32 + 0.5
        }
    }

    pub enum Fault {
        Odd(u32),
        Large,
    }

    impl From<TryFromIntError> for Fault {
        fn from(_: TryFromIntError) -> Self {
            Self::Large
        }
    }

    pub struct Even(pub u8);

    impl TryFrom<u32> for Even {
        type Error = Fault;

        fn try_from(value: u32) -> Result<Self, Self::Error> {
            if value % 2 == 1 { Err(Fault::Odd(value)) } else { Ok(Self(u8::try_from(value)?)) }
        }
    }

    /// Counts the times that it is lent for writing.
    pub struct Board<const N: usize> {
        pub cells: [Vec2<u32>; N],
        pub writes: u32,
    }

    impl<const N: usize> Index<(usize, usize)> for Board<N> {
        type Output = Vec2<u32>;

        fn index(&self, (row, column): (usize, usize)) -> &Vec2<u32> {
            &self.cells[(2 * row + column) % N]
        }
    }

    impl<const N: usize> IndexMut<(usize, usize)> for Board<N> {
        fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Self::Output {
            self.writes += 1;
            &mut self.cells[(2 * row + column) % N]
        }
    }

    impl<const N: usize> Index<bool> for Board<N> {
        type Output = u32;

        fn index(&self, _: bool) -> &u32 {
            &self.writes
        }
    }
}

#[device]
fn card(n: u32) -> Card {
    match n % 3 {
        0 => Card::Number(n / 3),
        1 => Card::default(),
        _ => Card::Pair(n / 6, n % 4),
    }
}

#[device]
fn relations<T: PartialOrd>(a: T, b: T) -> i32 {
    let order = a.partial_cmp(&b).map_or(2, |order| order as i32);
    let holds = [a < b, a <= b, a > b, a.ge(&b), a == b, a != b];
    holds.iter().fold(order, |all, &holds| 2 * all + i32::from(holds))
}

#[device]
fn comparisons(a: u32, b: u32) -> [i32; 10] {
    let score = |n: u32| Score {
        points: if n == 11 { f32::NAN } else { (n / 8) as f32 },
        card: card(n / 2),
        extra: [Some(1), n.is_multiple_of(2).then_some(2)],
    };
    let by_parts = (a / 4).cmp(&(b / 4)).then_with(|| card(a).cmp(&card(b))).then(Ordering::Less);
    [
        relations(card(a), card(b)),
        relations(score(a), score(b)),
        relations(Residue(a), Residue(b)),
        relations((Residue(a), a > 5), (Residue(b), b > 5)),
        relations(score(a).points, score(b).points),
        relations(&Some(a), &b.checked_sub(2)),
        match by_parts {
            Ordering::Less => 1,
            Ordering::Equal => 2,
            Ordering::Greater => 3,
        },
        (Residue(a).max(Residue(b)).0 * 16 + cmp::min(Residue(a), Residue(b)).0) as i32,
        Ord::clamp(Residue(a), Residue(2), Residue(1)).0 as i32,
        i32::from(Residue(a) == b),
    ]
}

#[device]
#[allow(clippy::redundant_iter_cloned, clippy::obfuscated_if_else)]
fn clones_and_defaults(a: u32, b: u32) -> [u32; 7] {
    let mut family: Family<Heir> =
        Family { other: (a > b).then_some(Heir(a)), ..Default::default() };
    let copy = family.clone();
    family.heirs.fill(Heir(b));
    let mut last = Heir::default();
    last.clone_from(&copy.heirs[1]);
    let (zero, residue): (Vec2<u32>, Residue) = Default::default();
    [
        copy.other.as_ref().map_or(0, |heir| heir.0),
        family.heirs[0].0 + 100 * family.heirs[1].0,
        last.0,
        copy.residue.0 + residue.0 + zero.y,
        copy.heirs.iter().cloned().map(|heir| heir.0).sum(),
        (a < b).then_some(Residue(a)).unwrap_or_default().0,
        u32::from(Score::default().card == Card::Jack),
    ]
}

#[device]
fn halved(value: impl Into<f32>) -> f32 {
    value.into() / 2.0
}

#[device]
#[allow(clippy::unnecessary_fallible_conversions)]
fn conversions(a: u32, b: u32) -> [f32; 8] {
    let residue: Residue = a.into();
    let even: Result<Even, _> = (a * 30 + b).try_into();
    let lanes: Vec2<f32> = [1.0, b as f32].into();
    let some: Option<u32> = b.into();
    [
        residue.into(),
        halved(Residue::from(lanes)) + halved(a as u8) + halved(true),
        match even {
            Ok(Even(value)) => value.into(),
            Err(Fault::Odd(value)) => -(value as f32),
            Err(Fault::Large) => 0.5,
        },
        u32::try_from(a as i32 - b as i32).map_or(-1.0, |value| value as f32),
        i8::try_from(a * 20).unwrap_or(-1).into(),
        i32::try_from(u32::MAX - a).is_ok().into(),
        Residue::try_from(some.unwrap_or(0)).map_or(0.0, f32::from),
        [a, b].map(Residue::from).map(Into::<f32>::into)[1],
    ]
}

#[device]
fn first<S: Index<usize, Output = u32> + ?Sized>(items: &S) -> u32 {
    items[0]
}

#[device]
fn bump<B: IndexMut<(usize, usize), Output = Vec2<u32>>>(board: &mut B, row: usize) {
    board[(row, 1)].y += board[(0, 0)].x;
}

#[device]
#[allow(clippy::toplevel_ref_arg)]
fn indices(a: u32, b: u32) -> [u32; 5] {
    let mut board = Board { cells: [vec2(a, b); 5], writes: 0 };
    let (row, column) = (a as usize, b as usize);
    board[(row, column)] = vec2(1, 2);
    board[(column, row)] *= vec2(b, 3);
    board[(0, row)][1] += 5;
    bump(&mut board, column);
    let ref mut cell = board[(row, row)];
    cell.x += 1;
    let old = std::mem::replace(&mut board[(2, 0)].x, b);
    let sum = board.cells.iter().sum::<Vec2<u32>>();
    [sum.x + old, sum.y, board[true], board.index((1, 0)).y, first(&[a, b]) + first(&[b, a][1..])]
}

#[device]
fn polynomial<T>(x: T) -> <T::Output as Neg>::Output
where
    T: Copy + AddAssign + Mul,
    T::Output: Neg,
{
    let mut twice = x;
    twice += x;
    -(twice * x)
}

#[device]
fn operators_by_name(a: u32, b: u32) -> [f32; 5] {
    let x = a as f32;
    [
        polynomial(x),
        polynomial(vec2(x, b as f32)).y,
        [x, 1.0].into_iter().fold(0.5, Add::add),
        x.mul(2.0).neg(),
        (Residue(a).add(&Residue(b)) + (Residue(b) + &Residue(1))) as f32,
    ]
}

agree! {
    comparisons -> [i32; 10],
    clones_and_defaults -> [u32; 7],
    conversions -> [f32; 8],
    indices -> [u32; 5],
    operators_by_name -> [f32; 5],
}
