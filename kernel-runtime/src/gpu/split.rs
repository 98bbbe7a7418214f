//! Cutting a grid into dispatches that the device accepts.

/// A box of workgroups, and the id of its first one.
#[derive(Debug, PartialEq)]
pub(super) struct Piece {
    pub base: [u32; 3],
    pub groups: [u32; 3],
}

/// Boxes of at most `limit` along each axis, which cover the grid exactly once.
pub(super) fn split(count: [u32; 3], limit: u32) -> impl Iterator<Item = Piece> {
    let mut next = (!count.contains(&0)).then_some([0; 3]);
    std::iter::from_fn(move || {
        let base = next?;
        let groups = std::array::from_fn(|axis| limit.min(count[axis] - base[axis]));
        // Like an odometer: the first axis with room moves on, and those before it start over.
        let open = (0..3).find(|&axis| base[axis] + groups[axis] < count[axis]);
        next = open.map(|axis| {
            let mut next = base;
            next[..axis].fill(0);
            next[axis] += groups[axis];
            next
        });
        Some(Piece { base, groups })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_within_the_limit_stays_whole() {
        let (base, groups) = ([0; 3], [65_535, 2, 1]);
        assert!(split(groups, 65_535).eq([Piece { base, groups }]));
    }

    #[test]
    fn pieces_cover_every_group_once() {
        let mut seen = [[[0; 7]; 3]; 10];
        for Piece { base, groups } in split([7, 3, 10], 3) {
            assert!(groups.iter().all(|n| (1..=3).contains(n)));
            let along = |axis: usize| base[axis] as usize..(base[axis] + groups[axis]) as usize;
            for plane in &mut seen[along(2)] {
                for row in &mut plane[along(1)] {
                    row[along(0)].iter_mut().for_each(|count| *count += 1);
                }
            }
        }
        assert_eq!(seen, [[[1; 7]; 3]; 10]);
    }

    #[test]
    fn the_largest_count_does_not_overflow() {
        let widths = split([u32::MAX, 1, 1], 1 << 31).map(|piece| piece.groups[0]);
        assert_eq!(widths.sum::<u32>(), u32::MAX);
    }
}
