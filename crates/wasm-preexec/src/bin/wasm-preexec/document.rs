//! Lines and tables, laid out for a terminal or as Markdown. All text is escaped here, whatever its source.

use clap::builder::styling::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

#[derive(Default)]
pub struct Document {
    blocks: Vec<Block>,
}

enum Block {
    Heading(String),
    /// A line, and how deep it is in a list.
    Line(usize, String),
    Table(Table),
    Diff(String),
}

/// Columns of numbers, and a last one of names, which is the one that gives way on a narrow terminal.
pub struct Table {
    rows: Vec<Vec<String>>,
}

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GAP: &str = "  ";
const MIN_NAME_WIDTH: usize = 16;

impl Table {
    pub fn new<'a>(headers: impl IntoIterator<Item = &'a str>) -> Table {
        Table { rows: vec![headers.into_iter().map(str::to_owned).collect()] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    fn for_terminal(&self, width: usize) -> String {
        let number_columns = 0..self.rows[0].len() - 1;
        let widths: Vec<_> =
            number_columns.map(|at| self.rows.iter().map(|row| row[at].width()).max().unwrap_or(0)).collect();
        let line = |(index, row): (usize, &Vec<String>)| {
            let numbers: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}{GAP}")).collect();
            let room = width.saturating_sub(numbers.width()).max(MIN_NAME_WIDTH);
            let style = if index == 0 { DIM } else { Style::new() };
            format!("{style}{numbers}{}{style:#}\n", shorten(plain(&row[widths.len()]), room))
        };
        self.rows.iter().enumerate().map(line).collect()
    }

    fn for_markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            format!("| {} |\n", row.iter().map(|cell| markdown(cell)).collect::<Vec<_>>().join(" | "))
        };
        let rule = format!("|{}:--|\n", "--:|".repeat(self.rows[0].len() - 1));
        [line(&self.rows[0]), rule].into_iter().chain(self.rows[1..].iter().map(line)).collect()
    }
}

impl Document {
    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn line(&mut self, text: impl Into<String>) {
        self.item(0, text);
    }

    pub fn item(&mut self, depth: usize, text: impl Into<String>) {
        self.blocks.push(Block::Line(depth, text.into()));
    }

    pub fn diff(&mut self, unified: &str) {
        self.blocks.push(Block::Diff(unified.lines().map(|line| plain(line) + "\n").collect()));
    }

    /// A table without rows is left out.
    pub fn table(&mut self, table: Table) {
        if table.rows.len() > 1 {
            self.blocks.push(Block::Table(table));
        }
    }

    /// Has styles, which `anstream` strips where they are not wanted.
    pub fn for_terminal(&self, width: Option<terminal_size::Width>) -> String {
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let width = asked.or(width.map(|width| width.0.into())).unwrap_or(usize::MAX);
        let mut text = String::new();
        for (at, block) in self.blocks.iter().enumerate() {
            let is_apart = at > 0
                && matches!(
                    (&self.blocks[at - 1], block),
                    (Block::Table(_), _) | (_, Block::Heading(_)) | (Block::Line(..), Block::Table(_))
                );
            text += if is_apart { "\n" } else { "" };
            text += &match block {
                Block::Heading(heading) => format!("{BOLD}{}{BOLD:#}\n", plain(heading)),
                Block::Line(depth, line) => format!("{}{}\n", GAP.repeat(*depth), plain(line)),
                Block::Table(table) => table.for_terminal(width),
                Block::Diff(diff) => diff.lines().map(colored_diff_line).collect(),
            };
        }
        text
    }

    pub fn for_markdown(&self) -> String {
        let block = |block: &Block| match block {
            Block::Heading(heading) => format!("\n### {}\n", markdown(heading)),
            Block::Line(0, line) => format!("\n{}\n", markdown(line)),
            Block::Line(depth, line) => format!("{}- {}\n", GAP.repeat(depth - 1), markdown(line)),
            Block::Table(table) => format!("\n{}", table.for_markdown()),
            Block::Diff(diff) => format!("\n{fence}diff\n{diff}{fence}\n", fence = fence(diff, 3)),
        };
        self.blocks.iter().map(block).collect()
    }
}

/// Each side is a name and a text.
pub fn unified_diff(old: (&str, &str), new: (&str, &str)) -> String {
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_lines(old.1, new.1);
    diff.unified_diff().header(old.0, new.0).to_string()
}

/// JSON escapes the first 32 control characters. The others, which only a string can hold, are escaped here.
pub fn json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("every key is a string") + "\n";
    escape(&text, |character| match character {
        '\n' => "\n".into(),
        _ => format!("\\u{:04x}", u32::from(character)),
    })
}

/// Spells out the characters that would drive a terminal, break a line or reorder one.
pub fn plain(text: &str) -> String {
    escape(text, |character| character.escape_default().collect())
}

fn escape(text: &str, spell: impl Fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            escaped += &spell(character);
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// GitHub links and notifies even through backslashes, but not within code, so all but plain words go there.
fn markdown(text: &str) -> String {
    let text = plain(text);
    let is_word =
        |word: &str| word.chars().all(|c| c.is_alphanumeric() || ",.%+-()/;'".contains(c)) && !word.contains("www.");
    let is_prose = text.split(' ').all(|word| is_word(word.strip_suffix(':').unwrap_or(word)));
    if is_prose {
        return text;
    }
    let fence = fence(&text, 1);
    let pad = if fence.len() > 1 { " " } else { "" };
    // A table ends its cell at a pipe even within code.
    format!("{fence}{pad}{}{pad}{fence}", text.replace('|', "\u{ff5c}"))
}

/// More backticks than the text has in a row.
fn fence(text: &str, at_least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(at_least, usize::max))
}

fn colored_diff_line(line: &str) -> String {
    let style = match line.bytes().next() {
        Some(b'+') => AnsiColor::Green.on_default(),
        Some(b'-') => AnsiColor::Red.on_default(),
        _ => Style::new(),
    };
    format!("{style}{line}{style:#}\n")
}

/// Cuts the middle out, since the two ends of a symbol say the most.
fn shorten(text: String, width: usize) -> String {
    fn bytes_within(characters: impl Iterator<Item = char>, mut room: usize) -> usize {
        let fits = |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some();
        characters.take_while(fits).map(char::len_utf8).sum()
    }
    if text.width() <= width {
        return text;
    }
    let (head, tail) = (bytes_within(text.chars(), width / 2), bytes_within(text.chars().rev(), (width - 1) / 2));
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}
