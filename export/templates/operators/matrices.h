/* {{ banner }}
 *
 * The model as plain matrices, [inputs][outputs], for operators written with systolic.h. Widths are
 * padded with zeros to whole tiles. These replace {{ name }}_weights.c; both together seldom fit. */
#ifndef {{ NAME }}_MATRICES_H
#define {{ NAME }}_MATRICES_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

{% for layer in layers %}
{% set i = loop.index0 %}
/* Layer {{ i }}: {{ sizes[i] }} inputs, {{ sizes[i + 1] }} outputs. */
#define {{ NAME }}_ROWS{{ i }} {{ padded[i] }}
#define {{ NAME }}_COLUMNS{{ i }} {{ padded[i + 1] }}
#define {{ NAME }}_MUL{{ i }} {{ layer.mul }}
#define {{ NAME }}_SHIFT{{ i }} {{ layer.shift }}
#define {{ NAME }}_RELU{{ i }} {{ 1 if layer.relu else 0 }}
extern const int8_t {{ name }}_w{{ i }}[{{ NAME }}_ROWS{{ i }}][{{ NAME }}_COLUMNS{{ i }}];
extern const int32_t {{ name }}_b{{ i }}[{{ NAME }}_COLUMNS{{ i }}];

{% endfor %}
/* Calls X(0) X(1) and so on, once for each layer. */
#define {{ NAME }}_EACH_LAYER(X){% for layer in layers %} X({{ loop.index0 }}){% endfor %}


#ifdef __cplusplus
}
#endif

#endif
