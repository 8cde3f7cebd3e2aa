//! What people see: the terminal, the report, the sweep and the notebooks.

use crate::workspace::{Workspace, number};

const HOSTILE: [&str; 3] = ["<script>alert(1)</script>", "a \"b\" & */ c", "=1+1 \u{1b}[31m模型"];

#[test]
fn pages_start_with_the_target_and_end_with_the_verdict_and_a_command_that_works() {
    let workspace = Workspace::with_digits();
    for command in [
        "train --epochs 1 --layers 8 --target zvt -o 'my model.safetensors'",
        "quantize digits.safetensors --target zvt",
        "inspect digits.q8 --target zvt",
        "export digits.q8 --target zvt -o 'my firmware'",
        "verify digits.q8 --target zvt --limit 16",
        "report digits.q8 --target zvt --limit 16 -o report.html",
    ] {
        let (page, progress) = workspace.run(command, 0);
        assert!(
            page.starts_with("target     zvt: Coral NPU") && !page.contains('\u{1b}'),
            "{page}"
        );
        assert_eq!(progress, "", "a pipe gets no progress");
        let [.., verdict, next] = page.lines().collect::<Vec<_>>()[..] else { panic!("{page}") };
        assert!(verdict.starts_with('✓'), "{page}");
        assert_eq!(workspace.page(&format!("{command} --quiet")), format!("{verdict}\n"));
        workspace.page(next.strip_prefix("next       mulshift ").unwrap());
    }
}

#[test]
fn every_command_has_help_with_an_example_and_completes() {
    let workspace = Workspace::new();
    let completions = workspace.page("completions bash");
    for command in
        "run train quantize eval predict inspect export verify sim explore report targets"
            .split(' ')
    {
        assert!(
            workspace
                .page(&format!("{command} --help"))
                .contains(&format!("\n  mulshift {command}"))
        );
        assert!(completions.contains(&format!("mulshift,{command})")));
    }
    assert_eq!(workspace.json("targets")["targets"].as_array().unwrap().len(), 6);
}

#[test]
fn labels_and_file_names_stay_text() {
    let workspace = Workspace::with_table(HOSTILE);
    workspace.json("run --data plant.csv --epochs 3 --target systolic");
    workspace.write("a&b'.q8", workspace.read("mulshift-out/model.q8"));
    workspace.json("report \"a&b'.q8\" --data plant.csv -o report.html");
    let html = workspace.text("report.html");
    assert!(html.contains("&lt;script&gt;alert(1)") && html.contains("<h1>a&amp;b&#x27;.q8</h1>"));
    assert!(!html.contains("<script") && !html.contains("http") && html.contains("pressure"));
    let page = workspace.page("eval mulshift-out/model.q8 --data plant.csv");
    assert!(page.contains("模型") && !page.contains('\u{1b}'));
}

#[test]
fn a_report_leads_with_a_mismatch_and_uses_only_its_own_checkpoint() {
    let workspace = Workspace::with_digits();
    workspace.edit_target("systolic", "half-up", "floor", "floor.toml");
    let report = workspace.mismatch(
        "report digits.q8 --target systolic --machine floor.toml --limit 64 -o report.html",
    );
    assert_eq!(report["qat_accuracy"], report["int8_accuracy"]);
    let html = workspace.text("report.html");
    let sections = [
        "✗ Mismatch",
        "rounding rule is floor",
        "id=\"ladder\"",
        "id=\"training\"",
        "id=\"timeline\"",
    ];
    assert!(sections.map(|text| html.find(text).unwrap()).is_sorted());

    workspace.json("train --epochs 1 --no-augment -o digits.safetensors");
    assert!(
        workspace.json("report digits.q8 --limit 16 -o report.html")["float_accuracy"].is_null()
    );
    workspace.refused(
        "report digits.q8 --checkpoint digits.safetensors --limit 16 -o report.html",
        &["is not the checkpoint"],
    );
}

#[test]
fn a_sweep_agrees_with_verify_and_marks_the_front() {
    let workspace = Workspace::with_digits();
    let sweep = workspace.json("explore digits.q8 -o sweep");
    let points = sweep["points"].as_array().unwrap();
    assert!(points.len() >= 50 && points.iter().all(|point| point["bit_exact"] == true));
    let is_preset = |point: &&serde_json::Value| {
        point["variant"] == "blocking" && point["rows"] == 32 && point["batch"] == 32
    };
    let verify = workspace.json("verify digits.q8 --target systolic --limit 32");
    assert_eq!(
        points.iter().find(is_preset).unwrap()["cycles_per_sample"],
        verify["cycles_per_sample"]
    );

    let place =
        |point: &serde_json::Value| (number(&point["rows"]), number(&point["cycles_per_sample"]));
    let arrays =
        || points.iter().filter(|point| point["variant"] != "zvt" && point["fits"] == true);
    for point in arrays() {
        let (size, cycles) = place(point);
        let beaten = arrays()
            .map(place)
            .any(|other| other.0 <= size && other.1 <= cycles && other != (size, cycles));
        assert_eq!(point["pareto"], !beaten, "{point}");
    }
    assert_eq!(workspace.text("sweep/explore.csv").lines().count(), 1 + points.len());
    assert_eq!(workspace.text("sweep/explore.svg").matches("cycles</title>").count(), points.len());
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&workspace.text("sweep/explore.json")).unwrap(),
        sweep
    );
}

/// Loads a report in a frame of the given width, and writes what it finds into the title.
const PROBE: &str = r#"<iframe src="REPORT" style="width: WIDTHpx; height: 800px; border: 0" onload="
    const page = this.contentDocument, style = getComputedStyle(page.body);
    const light = colour => colour.match(/\d+/)[0] > 128;
    document.title = JSON.stringify({
        overflows: page.documentElement.scrollWidth > WIDTH,
        paper: light(style.backgroundColor), ink: light(style.color),
        broken: [...page.images].filter(image => !image.naturalWidth).length,
        fetched: this.contentWindow.performance.getEntriesByType('resource').length,
        scripts: page.scripts.length, sections: page.querySelectorAll('h2').length,
    })"></iframe>"#;

#[test]
#[ignore = "needs Chromium"]
fn reports_render_in_light_and_dark_and_at_phone_width() {
    let (digits, table) = (Workspace::with_digits(), Workspace::with_table(HOSTILE));
    digits.json("report digits.q8 -o report.html");
    table.json("run --data plant.csv --epochs 3 -o .");
    for (workspace, width, dark) in
        [(&digits, 360, true), (&digits, 1200, false), (&table, 360, false)]
    {
        workspace.write(
            "probe.html",
            PROBE.replace("REPORT", "report.html").replace("WIDTH", &width.to_string()),
        );
        let page = workspace.shell(&format!(
            "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
             --disable-component-update --disable-sync --user-data-dir=profile --allow-file-access-from-files \
             $([ $(id -u) = 0 ] && echo --no-sandbox) --blink-settings=preferredColorScheme={} \
             --dump-dom probe.html",
            u8::from(!dark)
        ));
        let title = page.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
        let expected = serde_json::json!({
            "overflows": false, "paper": !dark, "ink": dark, "broken": 0, "fetched": 0, "scripts": 0, "sections": 7
        });
        assert_eq!(serde_json::from_str::<serde_json::Value>(title).unwrap(), expected);
    }
}

#[test]
#[ignore = "needs a Python with notebooks/requirements.txt in MULSHIFT_PYTHON"]
fn the_notebooks_run() {
    let workspace = Workspace::new();
    workspace.shell(r#"cp "$REPOSITORY"/notebooks/*.{ipynb,py} . && "$MULSHIFT_PYTHON" -m nbconvert --execute --to markdown *.ipynb"#);
    assert!(
        workspace
            .text("pixels-to-firmware.md")
            .contains("    NumPy and mulshift agree on all 100,000 outputs")
    );
    assert!(workspace.text("systolic-evaluation.md").contains("times fewer instructions"));
}
