/* {{ banner }}
 *
 * The self-test's samples, and what the host computed. Only main.c includes this. */

#define STORED_SAMPLES {{ stored_samples }}
#define WEIGHTS_CRC {{ weights_crc | hex }}u
#define RESULTS_CRC {{ results_crc | hex }}u

{% if not streams %}
/* Constants would go to the small ITCM. */
__attribute__((section(".data.stored_samples")))
{% endif %}
static const {{ NAME }}_ALIGNED {{ raw_type.c }} stored_samples[STORED_SAMPLES * {{ NAME }}_INPUTS] = {
{{ samples }}
};
