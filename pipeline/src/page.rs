//! Rendering the HTML and SVG templates. Every value is escaped unless a template says otherwise.

use minijinja::{AutoEscape, Environment, UndefinedBehavior, value::Serde};
use thousands::Separable;

const TEMPLATES: [(&str, &str); 6] = [
    ("chart.svg", include_str!("../templates/chart.svg")),
    ("chart.css", include_str!("../templates/chart.css")),
    ("explore.svg", include_str!("../templates/explore.svg")),
    ("report.css", include_str!("../templates/report.css")),
    ("report.html", include_str!("../templates/report.html")),
    ("hardware.html", include_str!("../templates/hardware.html")),
];

pub(crate) fn render(name: &str, values: &serde_json::Value) -> String {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_loader(|name| Ok(TEMPLATES.iter().find(|it| it.0 == name).map(|it| it.1)));
    environment.add_filter("percent", |share: f64| format!("{:.2}\u{a0}%", share * 100.0));
    environment.add_filter("count", |number: f64| (number.round() as u64).separate_with_commas());
    environment.add_filter("hex", |address: u32| format!("{address:#010x}"));
    let rendered =
        environment.get_template(name).and_then(|template| template.render(Serde(values)));
    rendered.unwrap_or_else(|error| panic!("the template is malformed: {error:#}"))
}
