/* {{ banner }}
 *
 * These are the instructions that `mulshift verify` runs. They are position independent, and
 * neither compressed nor relaxed, so linking changes neither their bytes nor their cycles.
 * Each function takes the weights in a0, the workspace in a1 and the number of samples in a2. */

    .pushsection .text.{{ name }}_kernel, "ax", @progbits
    .option push
{% for extension in extensions %}
    .option arch, +{{ extension }}
{% endfor %}
    .option norvc
    .option norelax
    .balign {{ alignment }}
{% for symbol in symbols if symbol.global %}
    .globl {{ symbol.name }}
{% endfor %}
{{ listing }}
{% for symbol in symbols if symbol.bytes %}
    .type {{ symbol.name }}, @function
    .size {{ symbol.name }}, {{ symbol.bytes }}
{% endfor %}
    .option pop
    .popsection

/* For `mulshift verify --elf`. The section is not loaded, so it takes no memory. */
    .pushsection {{ manifest_section }}, "", @progbits
    .ascii {{ (manifest ~ "\n") | c_string }}
    .popsection
