//! The phones (speech sounds) of the synthetic language, each with its viseme (mouth shape).

/// How a phone sounds. Formants are in Hz, near the textbook values for an adult voice.
#[derive(Clone, Copy)]
pub(crate) struct Acoustics {
    pub formants: [f32; 3],
    pub voicing: f32,
    pub hiss: f32,
    pub hiss_hz: f32,
}

/// The mouth shape of a phone. Each value runs from 0 to 1.
#[derive(Clone, Copy, Default)]
pub(crate) struct Viseme {
    pub jaw: f32,
    pub round: f32,
    pub spread: f32,
    pub teeth: f32,
    /// How far the lips are closed, whatever the jaw's position.
    pub shut: f32,
}

#[derive(Clone, Copy)]
pub(crate) struct Phone {
    pub acoustics: Acoustics,
    pub viseme: Viseme,
}

const fn phone(formants: [f32; 3], [voicing, hiss, hiss_hz]: [f32; 3], viseme: [f32; 5]) -> Phone {
    let [jaw, round, spread, teeth, shut] = viseme;
    Phone {
        acoustics: Acoustics { formants, voicing, hiss, hiss_hz },
        viseme: Viseme { jaw, round, spread, teeth, shut },
    }
}

pub(crate) const SILENCE: Phone = phone([500.0, 1500.0, 2500.0], [0.0, 0.0, 4000.0], [0.0; 5]);

/// The vowels are roughly ah, eh, ee, oh, oo and uh.
#[rustfmt::skip]
pub(crate) const VOWELS: [Phone; 6] = [
    phone([740.0, 1150.0, 2450.0], [1.0, 0.0, 4000.0], [1.0, 0.0, 0.1, 0.3, 0.0]),
    phone([540.0, 1850.0, 2500.0], [0.9, 0.0, 4000.0], [0.65, 0.0, 0.6, 0.5, 0.0]),
    phone([290.0, 2280.0, 3000.0], [0.7, 0.0, 4000.0], [0.25, 0.0, 1.0, 0.7, 0.0]),
    phone([540.0, 860.0, 2400.0], [0.9, 0.0, 4000.0], [0.65, 0.7, 0.0, 0.0, 0.0]),
    phone([310.0, 800.0, 2250.0], [0.7, 0.0, 4000.0], [0.25, 1.0, 0.0, 0.0, 0.0]),
    phone([560.0, 1350.0, 2450.0], [0.8, 0.0, 4000.0], [0.5, 0.1, 0.1, 0.1, 0.0]),
];

/// The consonants are roughly m, b, f, s, sh, l and w.
#[rustfmt::skip]
pub(crate) const CONSONANTS: [Phone; 7] = [
    phone([240.0, 1000.0, 2200.0], [0.16, 0.0, 4000.0], [0.1, 0.0, 0.0, 0.0, 1.0]),
    phone([200.0, 800.0, 2200.0], [0.03, 0.0, 4000.0], [0.05, 0.0, 0.0, 0.0, 1.0]),
    phone([350.0, 1100.0, 2200.0], [0.0, 0.12, 6800.0], [0.08, 0.0, 0.2, 0.2, 0.3]),
    phone([320.0, 1600.0, 2600.0], [0.0, 0.5, 5400.0], [0.08, 0.0, 0.6, 1.0, 0.0]),
    phone([320.0, 1800.0, 2600.0], [0.0, 0.6, 2900.0], [0.12, 0.6, 0.0, 0.8, 0.0]),
    phone([340.0, 1300.0, 2800.0], [0.4, 0.0, 4000.0], [0.35, 0.0, 0.2, 0.3, 0.0]),
    phone([290.0, 620.0, 2150.0], [0.35, 0.0, 4000.0], [0.1, 1.0, 0.0, 0.0, 0.0]),
];
