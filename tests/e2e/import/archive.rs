//! Writes archives that a ZIP library would refuse to: with twin names, links and false sizes.

const STORED: u16 = 0;
const ZSTD: u16 = 93;
const BLOCK_BYTES: u32 = 128 << 10;

#[derive(Clone)]
pub struct Member {
    name: String,
    method: u16,
    packed: Vec<u8>,
    pub crc: u32,
    pub size: u32,
    pub mode: u32,
}

impl Member {
    pub fn stored(name: &str, content: impl ToString) -> Self {
        let packed = content.to_string().into_bytes();
        let (crc, size) = (crc32(&packed), packed.len() as u32);
        Self { name: name.into(), method: STORED, packed, crc, size, mode: 0o100644 }
    }

    /// In two zstd frames, as Inspect writes a long member.
    pub fn zstd(name: &str, content: impl ToString) -> Self {
        let plain = Self::stored(name, content);
        let (first, second) = plain.packed.split_at(plain.packed.len() / 2);
        let packed = [first, second].map(|part| frame(&[(0, part.len() as u32, part)])).concat();
        Self { method: ZSTD, packed, ..plain }
    }

    /// Spaces, in a few kilobytes.
    pub fn bomb(name: &str, megabytes: u32) -> Self {
        let size = megabytes << 20;
        let packed = frame(&vec![(1, BLOCK_BYTES, &b" "[..]); (size / BLOCK_BYTES) as usize]);
        Self { method: ZSTD, packed, size, ..Self::stored(name, "") }
    }

    /// What the two headers of a member have in common.
    fn description(&self) -> Vec<u8> {
        let [sizes, name] = [
            [self.crc, self.packed.len() as u32, self.size].map(u32::to_le_bytes).concat(),
            [self.name.len() as u16, 0].map(u16::to_le_bytes).concat(),
        ];
        [[63, 0, self.method, 0, 33].map(u16::to_le_bytes).concat(), sizes, name].concat()
    }
}

pub fn archive(members: &[Member]) -> Vec<u8> {
    let (mut bytes, mut directory) = (Vec::new(), Vec::new());
    for member in members {
        let (about, name) = (member.description(), member.name.as_bytes());
        let place = [member.mode << 16, bytes.len() as u32].map(u32::to_le_bytes).concat();
        directory.extend([b"PK\x01\x02\x3f\x03", &about[..], &[0; 6], &place, name].concat());
        bytes.extend([b"PK\x03\x04", &about[..], name, &member.packed].concat());
    }
    let counts = [0, 0, members.len() as u16, members.len() as u16].map(u16::to_le_bytes).concat();
    let place = [directory.len() as u32, bytes.len() as u32].map(u32::to_le_bytes).concat();
    [&bytes[..], &directory, b"PK\x05\x06", &counts, &place, &[0; 2]].concat()
}

/// Each block is its kind (0 as it is, 1 one byte repeated), its size and its bytes.
fn frame(blocks: &[(u32, u32, &[u8])]) -> Vec<u8> {
    let mut frame = b"\x28\xb5\x2f\xfd\x00\x50".to_vec();
    for (number, (kind, size, bytes)) in (1..).zip(blocks) {
        let header = size << 3 | kind << 1 | u32::from(number == blocks.len());
        frame.extend([&header.to_le_bytes()[..3], bytes].concat());
    }
    frame
}

fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    !bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift))
}
