/* {{ banner }}
 *
 * Optional. Add -T {{ name }}.ld after the -T of your own script, and the link fails when the
 * model would not work on the target. It places nothing. */

ASSERT({{ name }}_weights >= {{ target.dtcm.base | hex }} && {{ name }}_weights + {{ plan.weights }} <= {{ (target.dtcm.base + target.dtcm.size) | hex }},
       "{{ name }}_weights is not inside the {{ target.dtcm.size }} bytes of DTCM at {{ target.dtcm.base | hex }}: place section {{ section }} there");
ASSERT({{ name }}_weights % {{ alignment }} == 0, "{{ name }}_weights is not aligned to {{ alignment }} bytes: remove SUBALIGN");

ASSERT(DEFINED({{ name }}_workspace) ? {{ name }}_workspace >= {{ target.dtcm.base | hex }} && {{ name }}_workspace + {{ plan.workspace }} <= {{ (target.dtcm.base + target.dtcm.size) | hex }} : 1,
       "{{ name }}_workspace is not inside the {{ target.dtcm.size }} bytes of DTCM at {{ target.dtcm.base | hex }}: place .bss there, or define {{ NAME }}_WORKSPACE_ATTRIBUTE");
ASSERT(DEFINED({{ name }}_workspace) ? {{ name }}_workspace % {{ alignment }} == 0 : 1,
       "{{ name }}_workspace is not aligned to {{ alignment }} bytes: remove SUBALIGN");
