use image::{GrayImage, Luma, Rgba, RgbaImage};
use mulshift_data::{Shape, parse_inputs, read_inputs};

use crate::*;

fn digits(count: usize) -> Vec<GrayImage> {
    let image = |pixels: &[u8]| GrayImage::from_raw(28, 28, pixels.to_vec()).unwrap();
    pixels(mnist().test().unwrap()).chunks(784).take(count).map(image).collect()
}

#[test]
fn a_picture_that_is_framed_already_keeps_its_pixels_in_either_polarity() {
    let mnist = mnist();
    for mut digit in digits(300) {
        let expected: Vec<f32> = digit.iter().map(|&pixel| pixel.into()).collect();
        for _ in 0..2 {
            assert!(flat(&parse_inputs(&png(digit.clone()), mnist.schema()).unwrap()) == expected);
            image::imageops::invert(&mut digit);
        }
    }
}

#[test]
fn a_large_off_centre_drawing_is_framed_like_the_training_images() {
    let mnist = mnist();
    for digit in digits(10) {
        let ink = |x: u32, y: u32| {
            digit
                .get_pixel_checked(x.wrapping_sub(150) / 5, y.wrapping_sub(10) / 5)
                .map_or(0, |p| p[0])
        };
        let grain = |x, y| ((x * 7 + y * 13) % 9) as u8;
        let photo = |light: &dyn Fn(u32, u32) -> u32| {
            let level = |x, y| light(x, y) * (400 - u32::from(ink(x, y))) / 400;
            png(GrayImage::from_fn(300, 200, |x, y| Luma([level(x, y) as u8 + grain(x, y)])))
        };
        for bytes in [
            png(GrayImage::from_fn(300, 200, |x, y| Luma([ink(x, y)]))),
            png(GrayImage::from_fn(300, 200, |x, y| Luma([170 + grain(x, y) - ink(x, y) / 2]))),
            photo(&|x, _| 130 + x * 3 / 10),
            photo(&|x, y| 235 - x / 5 - y / 4),
            photo(&|x, y| 220 - (x.abs_diff(150).pow(2) + y.abs_diff(100).pow(2)) / 400),
            png(RgbaImage::from_fn(300, 200, |x, y| Rgba([0, 0, 90, ink(x, y)]))),
            png(RgbaImage::from_fn(300, 200, |x, y| Rgba([255, 255, 255, ink(x, y)]))),
        ] {
            let framed = flat(&parse_inputs(&bytes, mnist.schema()).unwrap());
            let original: Vec<f32> = digit.iter().map(|&pixel| pixel.into()).collect();
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            // A centre of mass half-way between two pixels may round either way.
            let best = [0, 1, 28].map(|shift| {
                dot(&framed[shift..], &original).max(dot(&framed, &original[shift..]))
            });
            let cosine = best.into_iter().fold(0.0, f32::max)
                / (dot(&framed, &framed) * dot(&original, &original)).sqrt();
            assert!(cosine > 0.9, "{cosine}");
        }
    }
}

#[test]
fn class_folders_may_mix_sizes_and_formats() {
    let folder = Folder::new();
    let grey = |side, level| GrayImage::from_pixel(side, side, Luma([level]));
    for side in ["train", "test"] {
        folder.write(&format!("{side}/dark/a.png"), png(grey(100, 20)));
        folder.write(&format!("{side}/dark/b.PNG"), png(grey(7, 20)));
        folder.write(&format!("{side}/dark/._a.png"), "a resource fork");
        folder.write(&format!("{side}/light/notes.txt"), "");
        grey(64, 200).save(folder.path().join(side).join("light/c.jpg")).unwrap();
    }
    let dataset = open(folder.path()).unwrap();
    let test = dataset.test().unwrap();
    assert_eq!(dataset.schema().shape, Shape::Image { height: 32, width: 32 });
    assert_eq!(
        (&dataset.schema().classes[..], &test.labels[..]),
        (&["dark".into(), "light".into()][..], &[0, 0, 1][..])
    );
    assert!(pixels(test) == [[20; 1024], [20; 1024], [200; 1024]].concat());
    assert_noted(&dataset, "skipped 1");
    assert_eq!(
        read_inputs(&folder.path().join("test/dark/a.png"), dataset.schema()).unwrap(),
        test.features.head(1)
    );

    let train = folder.path().join("train");
    let held_out = open(&train).unwrap();
    assert_eq!(
        Dataset::open_for(held_out.schema(), Some(&train), None).unwrap().test().unwrap(),
        held_out.test().unwrap()
    );

    folder.write("train/dark/cut.png", &png(grey(9, 9))[..40]);
    assert_refused(open(folder.path()), "cut.png");
}
