// {{ banner }}

/// Every constant of the model. Tiles are padded with zeros, and all-zero tiles are left out.
#[repr(C, align({{ alignment }}))]
pub struct Weights {
{% for array in arrays %}
    #[doc = {{ array.about | replace("[", "\\[") | rust_string }}]
    pub {{ array.name }}: [{{ array.type.rust }}; {{ array.length }}],
{% endfor %}
}

const _: () = assert!(core::mem::size_of::<Weights>() == {{ plan.weights }});

/// The model's constants.
{% if section %}
// Vendors' linker scripts keep plain constants with the code, away from the accelerator's port.
#[unsafe(link_section = "{{ section }}")]
{% endif %}
{% if not target.portable %}
#[unsafe(export_name = "{{ name }}_weights")]
{% endif %}
{% if table %}
#[allow(clippy::approx_constant)]
{% endif %}
pub static WEIGHTS: Weights = Weights {
{% for array in arrays %}
    {{ array.name }}: [
{{ rust_values[loop.index0] }}
    ],
{% endfor %}
};
