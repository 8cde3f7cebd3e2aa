/* The floor of value / 2^shift. C leaves >> of a negative number to the compiler. */
static int32_t {{ name }}_shift(int32_t value, uint32_t shift)
{
    return value < 0 ? ~(~value >> shift) : value >> shift;
}

/* (sum * mul{{ " + 2^shift / 2" if half_up }}) >> shift, clamped. The 48-bit product is held in two parts, so that
 * small processors need no 64-bit routines. */
static int8_t {{ name }}_requantize(int32_t sum, uint32_t mul, uint32_t shift, int32_t lowest)
{
{% if half_up %}
    uint32_t half = (uint32_t)1 << shift >> 1;
    uint32_t low = ((uint32_t)sum & 0xffff) * mul + (half & 0xffff);
    int32_t high = {{ name }}_shift(sum, 16) * (int32_t)mul + (int32_t)((low >> 16) + (half >> 16));
{% else %}
    uint32_t low = ((uint32_t)sum & 0xffff) * mul;
    int32_t high = {{ name }}_shift(sum, 16) * (int32_t)mul + (int32_t)(low >> 16);
{% endif %}
    int32_t value = high;
    if (shift >= 16) {
        value = {{ name }}_shift(high, shift - 16);
    } else if (high >= -128 && high <= 127) {
        value = {{ name }}_shift(high * 65536 + (int32_t)(low & 0xffff), shift);
    }
    return (int8_t)(value < lowest ? lowest : value > 127 ? 127 : value);
}

typedef struct {
    const int8_t *weights, *stored;
    const int32_t *bias;
    uint32_t mul, shift;
    int32_t lowest;
} {{ name }}_layer_t;

static void {{ name }}_dense(const {{ name }}_layer_t *layer, const int8_t *input, size_t inputs, int8_t *output,
    size_t outputs)
{
    enum { ROWS = {{ plan.tile.rows }}, COLUMNS = {{ plan.tile.columns }} };
    const int8_t *tile = layer->weights, *stored = layer->stored;
    for (size_t column = 0; column < outputs; column += COLUMNS) {
        int32_t sums[COLUMNS];
        for (size_t j = 0; j < COLUMNS; j++) sums[j] = layer->bias[column + j];
        for (size_t row = 0; row < inputs; row += ROWS) {
            if (!*stored++) continue;
            for (size_t i = 0; i < ROWS && row + i < inputs; i++) {
                int32_t value = input[row + i];
                if (value == 0) continue;
                for (size_t j = 0; j < COLUMNS; j++) sums[j] += value * tile[i * COLUMNS + j];
            }
            tile += ROWS * COLUMNS;
        }
        for (size_t j = 0; j < COLUMNS && column + j < outputs; j++) {
            output[column + j] = {{ name }}_requantize(sums[j], layer->mul, layer->shift, layer->lowest);
        }
    }
}

static const {{ name }}_layer_t {{ name }}_layers[{{ NAME }}_LAYERS] = {
{% for layer in layers %}
    { {{ name ~ "_weights.w" ~ loop.index0 if layer.stored_tiles else "NULL" }}, {{ name }}_weights.stored{{ loop.index0 }}, {{ name }}_weights.b{{ loop.index0 }}, {{ layer.mul }}, {{ layer.shift }}, {{ 0 if layer.relu else -128 }} },
{% endfor %}
};

static void {{ name }}_kernel({{ name }}_workspace_t *workspace, size_t count)
{
    for (size_t sample = 0; sample < count; sample++) {
        for (size_t i = 0; i < {{ NAME }}_LAYERS; i++) {
            {{ name }}_dense(&{{ name }}_layers[i], {{ name }}_stage(workspace, i, sample), {{ name }}_widths[i],
                {{ name }}_stage(workspace, i + 1, sample), {{ name }}_widths[i + 1]);
        }
    }
}
