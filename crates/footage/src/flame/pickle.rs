//! Parses Python's pickles as plain data. Calls are recorded, never made, so no code can run.
//!
//! Existing pickle crates drop the arguments of unknown calls, where NumPy keeps its data types.

use std::collections::HashMap;

/// An index into [`Pickle::values`]. Indices allow the shared and cyclic values of a pickle.
type Id = usize;

const MAX_VALUES: usize = 1_000_000;

enum Value<'a> {
    Integer(i64),
    /// Bytes or text, which Python 2 does not tell apart.
    Bytes(&'a [u8]),
    /// The items of a tuple, list or set. For a dictionary, keys and values alternate.
    Items(Vec<Id>),
    /// A class or a function, without its module.
    Name(&'a [u8]),
    Call {
        callee: Id,
        arguments: Id,
        state: Option<Id>,
    },
    Other,
}

pub(super) struct Pickle<'a> {
    values: Vec<Value<'a>>,
    pub root: Id,
}

struct Reader<'a> {
    unread: &'a [u8],
    values: Vec<Value<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl<'a> Pickle<'a> {
    /// Parses protocols 1 to 5.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (values, stack, marks, memo) = Default::default();
        let mut reader = Reader { unread: bytes, values, stack, marks, memo };
        for _ in 0..4 * MAX_VALUES {
            match reader.take(1)?[0] {
                b'.' => return Some(Self { root: reader.stack.pop()?, values: reader.values }),
                code => reader.step(code)?,
            }
        }
        None
    }

    pub fn items(&self, id: Id) -> Option<&[Id]> {
        if let Value::Items(items) = &self.values[id] { Some(items) } else { None }
    }

    pub fn bytes(&self, id: Id) -> Option<&'a [u8]> {
        if let Value::Bytes(bytes) = &self.values[id] { Some(bytes) } else { None }
    }

    pub fn integer(&self, id: Id) -> Option<i64> {
        if let Value::Integer(number) = &self.values[id] { Some(*number) } else { None }
    }

    /// Returns a call's function name, its arguments, and the state that BUILD set on its result.
    pub fn call(&self, id: Id) -> Option<(&'a [u8], &[Id], Option<Id>)> {
        let Value::Call { callee, arguments, state } = self.values[id] else { return None };
        let Value::Name(name) = self.values[callee] else { return None };
        Some((name, self.items(arguments)?, state))
    }

    /// Returns an entry of a dictionary, or an attribute of an object.
    pub fn get(&self, id: Id, key: &str) -> Option<Id> {
        let entries = self.items(self.call(id).and_then(|call| call.2).unwrap_or(id))?;
        let entry =
            entries.chunks_exact(2).find(|pair| self.bytes(pair[0]) == Some(key.as_bytes()));
        Some(entry?[1])
    }
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.unread.split_off(..count)
    }

    fn read_uint(&mut self, bytes: usize) -> Option<u64> {
        Some(self.take(bytes)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    fn take_prefixed(&mut self, length_bytes: usize) -> Option<&'a [u8]> {
        let length = self.read_uint(length_bytes)?;
        self.take(length.try_into().ok()?)
    }

    fn read_line(&mut self) -> Option<&'a [u8]> {
        self.take(self.unread.iter().position(|&byte| byte == b'\n')? + 1).map(<[u8]>::trim_ascii)
    }

    fn pop_items(&mut self, count: usize) -> Option<Vec<Id>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn pop_to_mark(&mut self) -> Option<Vec<Id>> {
        let count = self.stack.len().checked_sub(self.marks.pop()?)?;
        self.pop_items(count)
    }

    fn extend_top(&mut self, take: impl FnOnce(&mut Self) -> Option<Vec<Id>>) -> Option<()> {
        let new_items = take(self)?;
        if let Value::Items(items) = &mut self.values[*self.stack.last()?] {
            items.extend(new_items);
        }
        Some(())
    }

    fn step(&mut self, code: u8) -> Option<()> {
        match code {
            0x80 => drop(self.take(1)?),
            0x95 => drop(self.take(8)?),
            b'(' => self.marks.push(self.stack.len()),
            b'0' => drop(self.pop_items(1)?),
            b'1' => drop(self.pop_to_mark()?),
            0x94 => _ = self.memo.insert(self.memo.len() as u64, *self.stack.last()?),
            b'q' | b'r' => {
                let key = self.read_uint(if code == b'q' { 1 } else { 4 })?;
                self.memo.insert(key, *self.stack.last()?);
            }
            b'h' | b'j' => {
                let key = self.read_uint(if code == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key)?);
            }
            b'a' => self.extend_top(|reader| reader.pop_items(1))?,
            b's' => self.extend_top(|reader| reader.pop_items(2))?,
            b'e' | b'u' | 0x90 => self.extend_top(Self::pop_to_mark)?,
            b'b' => {
                let new_state = self.stack.pop()?;
                if let Value::Call { state, .. } = &mut self.values[*self.stack.last()?] {
                    *state = Some(new_state);
                }
            }
            _ => {
                let value = self.value(code).filter(|_| self.values.len() < MAX_VALUES)?;
                self.stack.push(self.values.len());
                self.values.push(value);
            }
        }
        Some(())
    }

    fn value(&mut self, code: u8) -> Option<Value<'a>> {
        Some(match code {
            b'N' => Value::Other,
            b'G' => self.take(8).map(|_| Value::Other)?,
            0x88 | 0x89 => Value::Integer((code == 0x88).into()),
            b'K' => Value::Integer(self.read_uint(1)? as i64),
            b'M' => Value::Integer(self.read_uint(2)? as i64),
            b'J' => Value::Integer((self.read_uint(4)? as i32).into()),
            0x8a => {
                let length = self.read_uint(1)?;
                Value::Integer(self.read_uint(length as usize)? as i64)
            }
            b'I' | b'L' => {
                let text = std::str::from_utf8(self.read_line()?).ok()?;
                Value::Integer(text.trim_end_matches('L').parse().ok()?)
            }
            b'U' | b'C' | 0x8c => Value::Bytes(self.take_prefixed(1)?),
            b'T' | b'B' | b'X' => Value::Bytes(self.take_prefixed(4)?),
            0x8d | 0x8e | 0x96 => Value::Bytes(self.take_prefixed(8)?),
            b')' | b']' | b'}' | 0x8f => Value::Items(Vec::new()),
            0x85..=0x87 => Value::Items(self.pop_items(usize::from(code - 0x84))?),
            b't' | b'l' | b'd' | 0x91 => Value::Items(self.pop_to_mark()?),
            b'c' => Value::Name(self.read_line().and(self.read_line())?),
            0x93 => {
                let name = self.pop_items(2)?[1];
                let Value::Bytes(name) = self.values[name] else { return None };
                Value::Name(name)
            }
            b'R' | 0x81 => {
                let pair = self.pop_items(2)?;
                Value::Call { callee: pair[0], arguments: pair[1], state: None }
            }
            _ => return None,
        })
    }
}
