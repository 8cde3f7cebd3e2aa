use mulshift_data::{Schema, Shape, parse_inputs};

use crate::*;

const CLEAN: &str = "x,y,kind\n1.5,-2,a\n2.25,1300,b c\n3.5,4,a\n4.75,5,b c\n";

fn read(text: impl AsRef<[u8]>) -> Result<Dataset, Error> {
    open_bytes(text, &Reading::default())
}

fn columns(dataset: &Dataset) -> &[String] {
    let Shape::Table { columns, .. } = &dataset.schema().shape else { panic!("not a table") };
    columns
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let quoted = CLEAN
        .lines()
        .map(|line| format!("\"{}\"\n", line.replace(',', "\",\"")))
        .collect::<String>();
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace("b c", "\"b c\"").replace(',', "   "),
        CLEAN.replace('\n', ",\n\n,,\n"),
        CLEAN.replace("1300", "\"1,300\"").replace('-', "−"),
        CLEAN.replace("kind\n", "kind\nm/s,°C,\n"),
        CLEAN.replace("3.5", "x,y,kind\n# second run\n3.5"),
        CLEAN.replace("x,y,kind\n", ""),
        CLEAN.replace("x,y,kind", "# x,y,kind"),
        format!("Bench log,,\nExported,2024\n\n{CLEAN}"),
        format!("sep=;\n{}", european.replace("1300", "1.300")),
        european,
        quoted,
    ];
    let clean = read(CLEAN).unwrap();
    assert_eq!(
        flat(&parse_inputs(CLEAN.as_bytes(), clean.schema()).unwrap()),
        [1.5, -2.0, 2.25, 1300.0, 3.5, 4.0, 4.75, 5.0]
    );
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, gzip(CLEAN.as_bytes())]) {
        let text = String::from_utf8_lossy(&bytes);
        let saved = read(&bytes).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(
            (&saved.schema().origin, saved.test().unwrap()),
            (&clean.schema().origin, clean.test().unwrap()),
            "{text:?}"
        );
    }
}

#[test]
fn the_header_decision_and_row_count_are_reported() {
    let headless = read("1,2,0\n3,4,1\n5,6,0\n7,8,1\n").unwrap();
    assert_noted(&headless, "there is no header");
    assert_noted(&headless, "read 4 rows");
    for header in ["0,1,2", "400,410,class", "a,b,c"] {
        let named = read(format!("{header}\n1.5,2,0\n3,4,1\n5,6,0\n7,8,1\n")).unwrap();
        assert_noted(&named, "the header is line 1");
        assert_noted(&named, "read 4 rows");
    }
    assert_noted(&read("0;1;2;kind\n1,5;2;3;a\n4;5;6;b\n7;8;9;a\n").unwrap(), "read 3 rows");
    let forced = Reading { header: Some(true), ..Reading::default() };
    assert_eq!(columns(&open_bytes("400,9\n1,0\n3,1\n5,0\n", &forced).unwrap()), ["400"]);
}

#[test]
fn a_bad_cell_is_refused_with_its_line_and_column() {
    for (from, to, cause) in [
        ("1300", "NaN", "line 3, column 2: \"y\" has no value"),
        ("1300", "1e39", "line 3, column 2: \"1e39\" in \"y\" is not a finite number"),
        ("1.5,-2", "oops,oops", "line 2, column 1"),
        ("x,y,kind\n1.5", "NaN", "line 1, column 1"),
        ("3.5,4,a", "\r\n\r\n3.5,,a", "line 6, column 2"),
        ("3.5,4,a", "3.5,a", "line 4, column 3: the row has 2 cells"),
        ("3.5,4,a", "3.5,4,a,7", "line 4, column 4: the row has 4 cells"),
        ("3.5,4,a", "3.5,4,", "line 4, column 3: the label \"kind\" is missing"),
        ("3.5,4,a", "3.5,4,\"a", "line 4: a quote is never closed"),
        ("a\n2.25", "\"a\nb\"\nz", "line 4, column 1"),
        ("5,b c", "5,B C", "look like one class"),
    ] {
        assert_refused(read(CLEAN.replace(from, to)), cause);
    }
    assert_refused(read("x\ty\n1,234\ta\n2,345\tb\n"), "decimal comma or a thousands separator");
    assert_refused(read("x,y\n"), "no rows");
}

#[test]
fn lines_are_counted_across_blocks() {
    let rows = "1.25,\"a\r\nb\"\r\n2.5,c\r\n".repeat(150_000);
    assert_noted(&read(&rows).unwrap(), "read 300000 rows");
    assert_refused(read(rows + "?,c\r\n"), "line 450001, column 1");
}

#[test]
fn the_label_is_the_option_then_a_usual_name_then_the_last_column() {
    let text = "a,Class,b\n1,0,7\n2,1,8\n1,0,7\n2,1,8\n";
    assert_eq!(columns(&read(text).unwrap()), ["a", "b"]);
    assert_eq!(columns(&read(text.replace("Class", "c")).unwrap()), ["a", "c"]);
    let reading = |label: &str| Reading {
        label: Some(label.into()),
        ignore: vec!["2".into()],
        ..Reading::default()
    };
    assert_eq!(columns(&open_bytes(text, &reading("A")).unwrap()), ["b"]);
    assert_refused(
        open_bytes(text, &reading("z")),
        "no column \"z\"; its columns are \"a\", \"Class\", \"b\"",
    );
    assert_refused(
        read((0..50).map(|row| format!("1,{row}.5\n")).collect::<String>()),
        "not classes",
    );
    assert_refused(read("1,a\n2,a\n"), "two classes");
}

#[test]
fn labels_may_have_gaps_be_text_or_appear_only_in_the_test_split() {
    assert_eq!(
        read("1,10\n2,2.0\n3,0\n4,5\n5,2\n").unwrap().schema().classes,
        ["0", "2", "5", "10"]
    );
    assert_eq!(
        read("1,cafe\u{301}\n2,café\n3,\"a \"\"b\"\"\"\n").unwrap().schema().classes,
        ["a \"b\"", "café"]
    );

    let folder = Folder::new();
    folder.write("train.csv", "x,label\n1,0\n2,5\n");
    folder.write("test.csv", "label,x\n2,3\n5,4\n");
    let dataset = open(folder.path()).unwrap();
    assert_eq!(dataset.schema().classes, ["0", "2", "5"]);
    assert_eq!(
        [&dataset.train().unwrap().labels, &dataset.test().unwrap().labels],
        [&[0, 2], &[1, 2]]
    );
    assert_noted(&dataset, "never learned: \"2\"");
}

#[test]
fn identifiers_and_times_are_left_out_unless_kept() {
    let row = |n: u64| {
        format!(
            "{n},{},r{n}x,2024-01-01 10:{n:02},{},{n}.5,{},1.{},{}\n",
            n + 7,
            1_700_000_000 + n,
            n % 7,
            n % 3,
            n / 20
        )
    };
    let text = ",sampleId,file,when,logged,time,rise_time,refractive_index,label\n".to_owned()
        + &(0..40).map(row).collect::<String>();
    let dataset = read(&text).unwrap();
    assert_eq!(columns(&dataset), ["rise_time", "refractive_index"]);
    assert_noted(&dataset, "left out \"sampleId\"");
    let rows: String = (0..40).map(|n| format!("{},1.5,{},{n}\n", n / 10, n % 2)).collect();
    assert_eq!(
        columns(&read("subject,x,activity_id,timestamp\n".to_owned() + &rows).unwrap()),
        ["x"]
    );
    assert_eq!(
        columns(
            &open_bytes(&text, &Reading { keep: vec!["time".into()], ..Reading::default() })
                .unwrap()
        )[0],
        "time"
    );
}

#[test]
fn rows_to_predict_may_lack_the_header_the_label_and_unused_columns() {
    let dataset = read("id,label,x,y\n1,a,1,2\n2,b,3,4\n3,a,5,6\n").unwrap();
    for text in [
        "7,8",
        "7;8\n",
        "9,a,7,8\n",
        "Y,x\n8,7\n",
        "id,label,x,y\n9,,7,8\n",
        "x,note,y\n7,hello,8\n",
    ] {
        assert_eq!(
            flat(&parse_inputs(text.as_bytes(), dataset.schema()).unwrap()),
            [7.0, 8.0],
            "{text:?}"
        );
    }
    assert_refused(
        parse_inputs(b"x,z\n7,8\n", dataset.schema()),
        "lacks the model's columns \"y\"",
    );
    assert_refused(parse_inputs(b"1,2,3,4,5\n", dataset.schema()), "its 5 columns");
}

#[test]
fn a_second_form_of_the_label_is_not_a_feature() {
    let rows = "1,0,idle\n2,1,run\n3,0,idle\n4,1,run\n";
    for header in ["x,activity_code,activity", "x,target,target_name", "x,label,activity"] {
        let dataset = read(format!("{header}\n{rows}")).unwrap();
        assert_eq!(columns(&dataset), ["x"], "{header}");
        assert_noted(&dataset, "is the label under other names");
    }
    // A switch may tell the class, and a code that does not pair off is something else.
    assert_eq!(columns(&read(format!("x,switch,state\n{rows}")).unwrap()), ["x", "switch"]);
    assert_eq!(columns(&read(format!("x,state_code,state\n{rows}5,2,run\n")).unwrap()).len(), 2);
}

#[test]
fn a_one_hot_label_is_not_taken_for_features() {
    let table = |header: &str, last: fn(usize) -> bool| {
        let row = |i| {
            format!(
                "{}.5,{},{},{}\n",
                i * 7 % 11,
                u8::from(i % 3 == 0),
                u8::from(i % 3 == 1),
                u8::from(last(i))
            )
        };
        read(format!("{header}\n{}", (0..30).map(row).collect::<String>()))
    };
    assert_refused(table("x,idle,run,walk", |i| i % 3 == 2), "one-hot");
    assert_eq!(columns(&table("x,red,green,sold", |i| i % 2 == 0).unwrap()).len(), 3);
    assert_eq!(columns(&table("x,red,green,label", |i| i % 3 == 2).unwrap()).len(), 3);
}

#[test]
fn a_header_that_looks_like_data_is_found_again_although_its_names_were_tidied() {
    let rows = (0..40).map(|i| format!("{}.5,{},{}\n", i, i % 3, i % 2));
    let folder = Folder::new();
    let path = folder.write("table.csv", format!("1,1,7\n{}", rows.collect::<String>()));
    let reading = Reading { header: Some(true), ..Reading::default() };
    let trained = Dataset::open(Some(&path), None, &reading).unwrap();
    assert_eq!(columns(&trained), ["1", "1 (2)"]);
    let again = Dataset::open_for(trained.schema(), Some(&path), None).unwrap();
    assert_eq!(again.test().unwrap(), trained.test().unwrap());
}

#[test]
fn rows_of_odd_white_space_do_not_leave_a_table_without_columns() {
    let model = Schema::numbered(Shape::Image { height: 2, width: 2 }, 2);
    assert_refused(parse_inputs(b"2\r\x0c\r: ( 0\r\x0c\r: (", &model), "line");
}

#[test]
fn a_models_label_may_be_named_anew_but_is_never_a_feature() {
    let (folder, dataset) = (Folder::new(), read("x,state\n1,a\n2,b\n3,a\n").unwrap());
    let path = folder.write("new.csv", "truth,x\nb,7\n");
    let with_label = |label: &str| {
        let mut model = dataset.schema().clone();
        model.reading.label = Some(label.into());
        Dataset::open_for(&model, Some(&path), None)
    };
    for label in ["truth", "1"] {
        assert_eq!(with_label(label).unwrap().test().unwrap().labels, [1]);
    }
    assert_refused(with_label("x"), "\"x\" cannot be the label");
}
