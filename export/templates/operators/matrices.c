/* {{ banner }} */
#include "{{ name }}_matrices.h"

#define IN_DTCM __attribute__((section("{{ section }}"), aligned(4)))
{% for matrix in matrices %}
{% set i = loop.index0 %}

IN_DTCM const int8_t {{ name }}_w{{ i }}[{{ NAME }}_ROWS{{ i }}][{{ NAME }}_COLUMNS{{ i }}] = {
{% for row in matrix.rows %}
    { {{ row }} },
{% endfor %}
};

IN_DTCM const int32_t {{ name }}_b{{ i }}[{{ NAME }}_COLUMNS{{ i }}] = { {{ matrix.bias }} };
{% endfor %}
