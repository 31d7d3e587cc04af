//! A sparse matrix in compressed sparse row (CSR) form.

/// A column index and its value. A row may list a column twice, and the values add up.
pub type Entry = (u32, f32);

#[derive(Clone, Debug)]
pub struct Sparse {
    columns: usize,
    starts: Vec<u32>,
    entries: Vec<Entry>,
}

impl Sparse {
    pub(crate) fn from_rows(columns: usize, rows: Vec<Vec<Entry>>) -> Self {
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for row in rows {
            entries.extend(row.into_iter().filter(|&(_, value)| value != 0.0));
            starts.push(entries.len() as u32);
        }
        Self { columns, starts, entries }
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The offset of each row in [`Sparse::entries`], followed by the total number of entries.
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn row(&self, row: usize) -> &[Entry] {
        &self.entries[self.starts[row] as usize..self.starts[row + 1] as usize]
    }

    pub fn transposed(&self) -> Self {
        let mut rows = vec![Vec::new(); self.columns];
        for row in 0..self.rows() {
            for &(column, value) in self.row(row) {
                rows[column as usize].push((row as u32, value));
            }
        }
        Self::from_rows(self.rows(), rows)
    }
}
