//! A creator's skin, baked from videos that are drawn from a head whose colours are known.

use alive_render::{Camera, Painter};
use alive_rig::{Look, Rig, SkinTexture};
use alive_synthetic::Take;
use glam::{Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use image::codecs::jpeg::JpegEncoder;
use image::{Rgb, RgbImage};

use crate::chromium::Chromium;
use crate::exports::{glb_json, write_textured_avatar};
use crate::sandbox::{OFFLINE_DRIVER, PERSON, PROFILE, SMALL_SETTINGS, Sandbox, recording};

const TAKE: Take = Take { name: "talk", seed: 5, clips: 3, clip_frames: 75, audio_lag_ms: 0 };
const SKIN: &str = "creators/me/build/cache/likeness/skin.jpg";
/// The video shows this part of the tracks' picture, at half its size.
const CORNER: Vec3 = vec3(240.0, -70.0, 0.0);
const SIZE: u32 = 400;
const BACKGROUND: [u8; 3] = [20, 200, 40];
const GLOVE: [u8; 3] = [230, 20, 230];
const MOLE: Vec2 = vec2(0.036, -0.036);

#[derive(Clone, Copy, Debug)]
struct Colours {
    skin: [u8; 3],
    hair: [u8; 3],
    iris: [u8; 3],
}

const LIGHT: Colours = Colours { skin: [236, 198, 178], hair: [110, 62, 34], iris: [70, 120, 175] };
const DARK: Colours = Colours { skin: [84, 54, 40], hair: [175, 175, 172], iris: [60, 36, 22] };
const BALD: Colours = Colours { skin: [168, 118, 84], hair: [168, 118, 84], iris: [90, 70, 30] };

/// Projects a texture onto the head from the front.
fn look(colours: Colours) -> Look {
    let (head, mut jpeg) = (PERSON.head(), Vec::new());
    let texture = RgbImage::from_fn(512, 512, |x, y| {
        let at = (vec2(x as f32, y as f32) / 512.0 - 0.5) * vec2(0.5, -0.5);
        let is_hair = at.y > 0.068 || (at.y > 0.03 && at.x.abs() > 0.066);
        let shade = if at.distance(MOLE) < 0.006 { 2 } else { 1 };
        Rgb(if y > 460 {
            [255; 3]
        } else if is_hair {
            colours.hair
        } else {
            colours.skin.map(|value| value / shade)
        })
    });
    JpegEncoder::new_with_quality(&mut jpeg, 98).encode_image(&texture).unwrap();
    let mut uvs = Vec::from_iter(head.rest().iter().map(|p| 0.5 + p.xy() * vec2(2.0, -2.0)));
    let [skin, eye] = [0, 1].map(|mesh| head.parts().meshes[mesh].vertices as usize);
    uvs[skin..].fill(SkinTexture::UNPAINTED);
    let mut look = Look::new(head, None).with_skin(Some(&SkinTexture::new(jpeg, uvs)));
    look.layers.iter_mut().for_each(|layer| layer.flatness = 0.0);
    for vertices in [skin..skin + eye, skin + eye..skin + 2 * eye] {
        let pupil =
            head.rest()[vertices.clone()].iter().max_by(|a, b| a.z.total_cmp(&b.z)).unwrap();
        for (&vertex, colour) in look.vertices.iter().zip(&mut look.colours) {
            let vertex = vertex as usize;
            if vertices.contains(&vertex) && head.rest()[vertex].distance(*pupil) < 0.007 {
                colour[..3].copy_from_slice(&colours.iris);
            }
        }
    }
    look
}

/// Films the person from one side's light against a green wall. A glove passes over their cheek.
fn filmed(colours: Colours) -> Sandbox {
    let (sandbox, painter, script) = (Sandbox::empty(), Painter::new(look(colours)), TAKE.script());
    TAKE.write(&PERSON, &sandbox.path("footage")).unwrap();
    let in_video = |point: &Vec3| (point - CORNER) / 2.0;
    for clip in 0..TAKE.clips {
        sandbox.edit_clip(&format!("footage/talk/c{clip:03}.npz"), |frames| {
            frames.iter_mut().flatten().for_each(|point| *point = in_video(point))
        });
    }
    let (height, scale) = (SIZE as f32 / 1200.0, vec3(1.0, -1.0, -1.0) / 1200.0);
    let centre = vec3(height, -height, 0.0) / 2.0;
    let camera = Camera { centre, yaw_degrees: 0.0, height, pixels: (SIZE, SIZE) };
    let mut pixels = Vec::new();
    for frame in 0..TAKE.clips * TAKE.clip_frames {
        let posed =
            Vec::from_iter(PERSON.filmed(&script, frame).iter().map(|p| in_video(p) * scale));
        let mut picture = painter.draw(&posed, &camera);
        let wall = picture[(0, 0)];
        for (x, y, pixel) in picture.enumerate_pixels_mut() {
            if (100..135).contains(&frame) && (130..190).contains(&x) && (215..290).contains(&y) {
                *pixel = Rgb(GLOVE);
            } else if *pixel == wall {
                *pixel = Rgb(BACKGROUND);
            }
        }
        pixels.extend(picture.into_raw());
    }
    sandbox.write("frames.rgb", pixels);
    sandbox.ffmpeg(&format!(
        "-f rawvideo -pix_fmt rgb24 -s {SIZE}x{SIZE} -r 25 -i frames.rgb -c:v mpeg4 -q:v 1 footage/talk.mp4"
    ));
    let top = format!("{OFFLINE_DRIVER}\nfaces = '../footage/faces.npy'");
    sandbox.write(PROFILE, format!("{top}\n{}{SMALL_SETTINGS}", recording(&TAKE)));
    sandbox.add_setting(&TAKE, "video = '../footage/talk.mp4'");
    sandbox
}

#[test]
fn skin_hair_and_irises_keep_their_colours_and_the_room_stays_off_them() {
    for colours in [LIGHT, DARK, BALD] {
        let sandbox = filmed(colours);
        sandbox.expect(0, "build me --until identity");
        let rig = Rig::load(&sandbox.path("creators/me/build/cache/identity")).unwrap();
        let (rest, folder) = (rig.rest(), sandbox.path(SKIN).with_file_name(""));
        let uvs = SkinTexture::load(&folder, rest.len()).unwrap().uvs;
        let texture = image::open(sandbox.path(SKIN)).unwrap().into_rgb8();
        let at = |uv: Vec2| {
            let texel = (uv * texture.width() as f32).as_uvec2();
            Vec3::from(texture[(texel.x, texel.y)].0.map(f32::from))
        };
        let skin_count = rig.parts().meshes[0].vertices as usize;
        let near = |place: Vec3| {
            let nearer = |a: &usize, b: &usize| {
                rest[*a].distance(place).total_cmp(&rest[*b].distance(place))
            };
            at(uvs[(0..skin_count).min_by(nearer).unwrap()])
        };
        // The eyeballs' corner of the image has the pupil at 0.07.
        let iris = at(vec2(0.07, 0.085));
        for (part, found, truth, brightness) in [
            ("forehead", near(vec3(0.0, 0.035, 0.09)), colours.skin, 0.94..1.06),
            ("the lit cheek", near(vec3(-0.04, -0.04, 0.07)), colours.skin, 0.88..1.06),
            ("the shaded cheek", near(vec3(0.045, -0.065, 0.065)), colours.skin, 0.82..1.06),
            ("ear", near(vec3(0.095, -0.015, -0.005)), colours.skin, 0.9..1.06),
            // The neck is in the head's shade.
            ("throat", near(vec3(0.0, -0.14, 0.04)), colours.skin, 0.75..0.9),
            ("back of the head", near(vec3(0.0, 0.06, -0.1)), colours.hair, 0.88..1.06),
            ("iris", iris, colours.iris, 0.88..1.06),
        ] {
            let truth = Vec3::from(truth.map(f32::from));
            let (ratio, hue) =
                (found.length() / truth.length(), found.angle_between(truth).to_degrees());
            println!("{truth} {part}: {ratio:.2} as bright, {hue:.1} degrees off");
            assert!(brightness.contains(&ratio) && hue < 2.0, "{part} is {found} in {colours:?}");
        }
        let neck = (0..skin_count).filter(|&v| rest[v].y < -0.11 && rest[v].z < 0.045);
        let neck = Vec::from_iter(neck.map(|v| at(uvs[v]).x));
        let spread =
            neck.iter().fold(0.0, |a, b| b.max(a)) / neck.iter().fold(255.0, |a, b| b.min(a));
        assert!(spread < 1.1, "the neck shows part of the face: {spread}");
        let [mole, no_mole] = [MOLE, MOLE * vec2(-1.0, 1.0)].map(|place| {
            let around = (0..skin_count).filter(|&v| rest[v].distance(place.extend(0.075)) < 0.02);
            around.map(|v| at(uvs[v]).x).fold(255.0, f32::min) / f32::from(colours.skin[0])
        });
        assert!(mole < 0.6 && no_mole > 0.75, "{mole} {no_mole}");
        let is_foreign = |&&Rgb([r, g, b]): &&Rgb<u8>| {
            let [r, g, b] = [r, g, b].map(i32::from);
            g > r.max(b) + 12 || r.min(b) > g + 25
        };
        assert_eq!(texture.pixels().filter(is_foreign).count(), 0, "{colours:?}");
    }
}

#[test]
fn a_release_shows_the_skin_and_says_so_until_the_profile_turns_it_off() {
    let sandbox = filmed(DARK);
    sandbox.expect(3, "build me --trust-gates");
    assert!(
        sandbox
            .expect(0, "promote me --wrong test --anyway")
            .stdout
            .contains("picture of the person's face")
    );
    assert!(sandbox.expect(0, "inspect checkpoints/me/face").stdout.contains("their consent"));
    let (jpeg, sandbox) = (sandbox.bytes(SKIN), &sandbox.with_short_audio());
    let holds_skin = |model: &str| {
        sandbox.expect(0, &format!("perform {model} footage/short.wav -o a.glb"));
        sandbox.bytes("a.glb").windows(jpeg.len()).any(|bytes| bytes == jpeg)
    };
    assert!(holds_skin("me"));
    let glb = glb_json(&sandbox.bytes("a.glb"));
    let skin = &glb["meshes"][0]["primitives"][0];
    let material = &glb["materials"][skin["material"].as_u64().unwrap() as usize];
    assert!(skin["attributes"]["TEXCOORD_0"].is_u64());
    assert_eq!(material["pbrMetallicRoughness"]["baseColorTexture"]["index"], 0);
    sandbox.expect(0, "perform me footage/short.wav -o a.gif --height 120 --fps 2");
    sandbox.ffmpeg("-i a.gif -frames:v 1 a.png");
    let cheek = image::open(sandbox.path("a.png")).unwrap().into_rgb8()[(36, 70)];
    assert!((50..100).contains(&cheek[0]) && cheek[0] > cheek[2] + 20, "{cheek:?}");

    sandbox.edit(PROFILE, "faces =", "skin = false\nfaces =");
    assert_eq!(sandbox.pending(), ["likeness"]);
    sandbox.expect(3, "build me --trust-gates");
    assert_eq!(sandbox.status()["release"], "r1");
    assert!(!sandbox.expect(0, "promote me --wrong test --anyway").stdout.contains("picture of"));
    assert_eq!(sandbox.status()["release"], "r2");
    assert!(!sandbox.path(SKIN).exists() && !holds_skin("me") && holds_skin("me@r1"));

    sandbox.expect(0, "rollback me r1 --by test");
    sandbox.edit(PROFILE, "skin = false", "");
    sandbox.expect(0, "build me --trust-gates");
    assert!(sandbox.expect(0, "status me").stdout.contains("r1, by a rollback"));
    sandbox.expect(0, "clean me");
    assert!(!sandbox.path(SKIN).exists());
}

#[test]
fn no_skin_is_baked_from_another_video_or_onto_a_textured_rig() {
    let sandbox = filmed(DARK);
    sandbox.ffmpeg("-i footage/talk.mp4 -vf pad=1000:400:600:0 -c:v mpeg4 footage/wide.mp4");
    sandbox.edit(PROFILE, "talk.mp4", "wide.mp4");
    sandbox.expect(0, "build me --until identity");
    assert!(!sandbox.path(SKIN).exists());

    sandbox.edit(PROFILE, "wide.mp4", "talk.mp4");
    write_textured_avatar(&sandbox);
    sandbox.edit(PROFILE, "faces =", "rig = '../avatar.gltf'\nmapping.jawOpen = 'Gape'\nfaces =");
    sandbox.expect(0, "build me --until identity");
    assert!(!sandbox.path(SKIN).exists());
    assert!(sandbox.path(SKIN).with_file_name("portrait0.jpg").exists());
}

#[test]
#[ignore = "needs Chromium and ffmpeg"]
fn browser_shows_the_person_beside_their_rig_with_and_without_its_skin() {
    let (sandbox, browser) = (filmed(DARK), Chromium::start());
    sandbox.expect(3, "build me");
    sandbox.expect(0, "review me -o review.html");
    browser.open_file(&sandbox.path("review.html"));
    browser.wait_for("$('.heads canvas')?.width === 340");
    browser.save_screenshots("likeness");
    let count =
        browser.run("document.querySelectorAll('.heads canvas').length").as_u64().unwrap() as usize;
    assert_eq!(count, 16);
    let forehead = |canvas: usize| {
        let picture = browser.canvas(canvas);
        picture[(picture.width() / 2, picture.height() * 38 / 100)][0]
    };
    let is_dark = [0, 1, 3, 12, 13, 14].map(|canvas| forehead(canvas) < 110);
    assert_eq!(is_dark, [true, true, false, false, true, false]);
    assert!(browser.canvas(0)[(5, 200)][1] > 150, "the video shows the green wall");
}
