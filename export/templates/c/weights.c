/* {{ banner }} */
#include "{{ name }}.h"

#ifndef {{ NAME }}_WEIGHTS_ATTRIBUTE
{% if section %}
/* Vendors' linker scripts keep plain constants with the code, away from the accelerator's port. */
#define {{ NAME }}_WEIGHTS_ATTRIBUTE __attribute__((section("{{ section }}")))
{% else %}
#define {{ NAME }}_WEIGHTS_ATTRIBUTE
{% endif %}
#endif

/* The kernel finds each array by its offset, so the compiler must not add padding. */
typedef char {{ name }}_weights_are_packed[sizeof({{ name }}_weights_t) == {{ plan.weights }} ? 1 : -1];

{{ NAME }}_WEIGHTS_ATTRIBUTE const {{ name }}_weights_t {{ name }}_weights = {
{% for array in arrays %}
    /* {{ array.name }} */
    {
{{ c_values[loop.index0] }}
    },
{% endfor %}
};
