//! The ratios as an SVG: a panel for each device, with bars that start at 1 on a logarithmic scale.

use crate::options::Side;
use crate::table::Table;

const NAMES: f64 = 240.0;
const PANEL: f64 = 330.0;
const TOP: f64 = 56.0;
const LINE: f64 = 20.0;
/// The width of a factor of 2.
const OCTAVE: f64 = 42.0;
/// The ends of the scale, in powers of 2.
const OCTAVES: [i32; 2] = [-2, 4];

pub fn draw(tables: &[&Table]) -> String {
    let benchmarks = tables.first().map_or(&[][..], |table| table.benchmarks());
    let (width, bottom) =
        (NAMES + PANEL * tables.len() as f64, TOP + LINE * benchmarks.len() as f64);
    let mut shapes = vec![r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned()];
    let baseline = |line: usize| TOP + LINE * line as f64 + 14.0;
    shapes.extend(
        benchmarks
            .iter()
            .enumerate()
            .map(|(line, row)| text(NAMES, baseline(line), "end", &row.name)),
    );
    for (index, table) in tables.iter().enumerate() {
        let origin = NAMES + PANEL * index as f64 + 20.0 - OCTAVE * f64::from(OCTAVES[0]);
        let peers = Vec::from_iter(table.implementations[1..].iter().map(|entry| entry.name));
        let description = &table.implementations[0].description;
        let device = match table.side {
            Side::Cpu => description.replace(" (native code,", ",").replace(')', ""),
            Side::Gpu => description.split(" (").next().unwrap_or_default().into(),
        };
        let title = format!("{device}: times as fast as {}", peers.join(" or "));
        shapes.push(text(origin + OCTAVE, 22.0, "middle", &title));
        for octave in OCTAVES[0]..=OCTAVES[1] {
            let (x, colour) =
                (origin + OCTAVE * f64::from(octave), if octave == 0 { "#333" } else { "#ddd" });
            shapes.push(format!(r#"<path d="M{x} {TOP}V{bottom}" stroke="{colour}"/>"#));
            shapes.push(text(x, TOP - 8.0, "middle", &2f64.powi(octave).to_string()));
        }
        for (line, row) in table.benchmarks().iter().enumerate() {
            let Some(ratio) = row.ratio() else { continue };
            let length = OCTAVE * ratio.log2().clamp(OCTAVES[0].into(), OCTAVES[1].into());
            let (y, colour) = (baseline(line), if ratio < 1.0 { "#d9822b" } else { "#2b7bba" });
            shapes.push(format!(
                r#"<path d="M{origin} {}h{length:.1}" stroke="{colour}" stroke-width="14"/>"#,
                y - 4.0
            ));
            shapes.push(text(origin + length.max(0.0) + 4.0, y, "start", &format!("{ratio:.2}")));
        }
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{}\" \
         font-family=\"sans-serif\" font-size=\"12\">\n{}\n</svg>\n",
        bottom + 10.0,
        shapes.join("\n")
    )
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.0}" y="{y}" text-anchor="{anchor}">{words}</text>"#)
}
