//! Reads and writes the file's basic types, which are all big-endian.

/// A cursor in a layer. Positions count from the start of the file.
pub(crate) struct Reader<'a> {
    /// The file's bytes, from its start to the end of this layer.
    pub bytes: &'a [u8],
    pub position: usize,
    /// Version 2.1 stores a mesh's end position where later versions store its length.
    pub sizes_are_ends: bool,
}

pub(crate) struct Writer {
    pub bytes: Vec<u8>,
    pub sizes_are_ends: bool,
}

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let chunk = *self.bytes.get(self.position..)?.first_chunk()?;
        self.position += N;
        Some(chunk)
    }
}

pub(crate) trait Codec: Sized {
    /// Returns `None` when the bytes run out.
    fn read(reader: &mut Reader) -> Option<Self>;
    fn write(&self, writer: &mut Writer);
}

macro_rules! impl_codec_for_numbers {
    ($($number:ty),*) => {$(
        impl Codec for $number {
            fn read(reader: &mut Reader) -> Option<Self> {
                reader.take().map(Self::from_be_bytes)
            }

            fn write(&self, writer: &mut Writer) {
                writer.bytes.extend(self.to_be_bytes());
            }
        }
    )*};
}
impl_codec_for_numbers!(u8, u16, u32, i32, f32);

impl<T: Codec> Codec for Vec<T> {
    fn read(reader: &mut Reader) -> Option<Self> {
        // The list grows only as its entries are read, so a corrupt count cannot exhaust memory.
        (0..u32::read(reader)?).map(|_| T::read(reader)).collect()
    }

    fn write(&self, writer: &mut Writer) {
        (self.len() as u32).write(writer);
        self.iter().for_each(|entry| entry.write(writer));
    }
}

impl<T: Codec, const N: usize> Codec for [T; N] {
    fn read(reader: &mut Reader) -> Option<Self> {
        (0..N).map(|_| T::read(reader)).collect::<Option<Vec<T>>>()?.try_into().ok()
    }

    fn write(&self, writer: &mut Writer) {
        self.iter().for_each(|entry| entry.write(writer));
    }
}

/// A size-prefixed record. Any bytes after the known fields are kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Framed<T> {
    pub fields: T,
    unknown: Vec<u8>,
}

impl<T> From<T> for Framed<T> {
    fn from(fields: T) -> Self {
        Self { fields, unknown: Vec::new() }
    }
}

impl<T: Codec> Codec for Framed<T> {
    fn read(reader: &mut Reader) -> Option<Self> {
        let size = u32::read(reader)? as usize;
        let end = size.checked_add(if reader.sizes_are_ends { 0 } else { reader.position })?;
        let mut record = Reader { bytes: reader.bytes.get(..end)?, ..*reader };
        let fields = T::read(&mut record)?;
        reader.position = end;
        Some(Self { fields, unknown: record.bytes[record.position..].into() })
    }

    fn write(&self, writer: &mut Writer) {
        0u32.write(writer);
        let start = writer.bytes.len();
        self.fields.write(writer);
        writer.bytes.extend(&self.unknown);
        let size = writer.bytes.len() - if writer.sizes_are_ends { 0 } else { start };
        writer.bytes[start - 4..start].copy_from_slice(&(size as u32).to_be_bytes());
    }
}

/// Defines structs whose fields are stored one after the other.
macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type),*
        }

        impl Codec for $name {
            fn read(reader: &mut Reader) -> Option<Self> {
                Some(Self { $($field: Codec::read(reader)?),* })
            }

            fn write(&self, writer: &mut Writer) {
                $(self.$field.write(writer);)*
            }
        }
    )*};
}
pub(crate) use records;
