//! The sizes of a MetaHuman's rig, which both synthetic rigs copy.

pub const METAHUMAN_VERTICES: usize = 24_049;
pub const RAW_CONTROLS: usize = 263;
pub const EXPRESSIONS: usize = 251;
/// The number of PSDs (products of controls) with 2, 3, 4, 5 and 6 inputs.
pub const PSDS: [usize; 5] = [301, 166, 62, 14, 2];
/// The controls drive the joints through this many dense matrices, called joint groups.
pub const GROUPS: usize = 121;
pub const GROUP_ROWS: usize = 42;
pub const GROUP_COLUMNS: usize = 197;
pub const SHAPES: usize = 782;
/// The number of vertices that one blend shape moves.
pub const SHAPE_VERTICES: usize = 3300;
pub const INFLUENCES: usize = 12;
