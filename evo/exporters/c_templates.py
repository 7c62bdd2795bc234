"""The fixed parts of an exported C file. ${p} is its name prefix, and ${P} that in capitals."""

from string import Template

NETWORK = Template("""\
#define ${P}_INPUTS $inputs
#define ${P}_HIDDEN $hidden
#define ${P}_OUTPUTS $outputs
#define ${P}_LARGEST $largest

enum { $activations };

/* Hidden nodes, then outputs. Each takes the next so many links. */
static const struct { uint8_t activation; uint16_t links; float bias; } ${p}_nodes[] = $nodes;

/* Sources are the inputs, then the hidden nodes. */
static const uint16_t ${p}_sources[] = $sources;
static const float ${p}_weights[] = $weights;

static float ${p}_clip(float x, float limit)
{
    return isnan(x) ? 0.0f : x < -limit ? -limit : x > limit ? limit : x;
}

static float ${p}_activate(int activation, float x)
{
    switch (activation) {
$cases
    }
    return x;
}

/* From the inputs at the start of `values`, fill in the rest, and point to the outputs. */
static const float *${p}_forward(float values[${P}_INPUTS + ${P}_HIDDEN + ${P}_OUTPUTS])
{
    uint32_t link = 0;
    for (int node = 0; node < ${P}_HIDDEN + ${P}_OUTPUTS; node++) {
        float total = ${p}_nodes[node].bias;
        for (uint32_t end = link + ${p}_nodes[node].links; link < end; link++)
            total += ${p}_weights[link] * values[${p}_sources[link]];
        total = ${p}_clip(total, ${P}_LARGEST);
        values[${P}_INPUTS + node] = ${p}_activate(${p}_nodes[node].activation, total);
    }
    return values + ${P}_INPUTS + ${P}_HIDDEN;
}

/* Ties go to the lowest. `allowed` may be NULL. */
static int ${p}_argmax(const float *scores, int count, const unsigned char *allowed)
{
    int best = -1;
    for (int choice = 0; choice < count; choice++)
        if ((!allowed || allowed[choice]) && (best < 0 || scores[choice] > scores[best]))
            best = choice;
    return best < 0 ? 0 : best;
}
""")

POLICY = Template("""\
/* A policy exported by evo, in C99. It allocates nothing. Link with -lm.
 * Task: $task
 *
 * Include this file, or compile it apart and include it with ${P}_DECLARATIONS_ONLY defined.
 * Observations and actions are flat: arrays row by row, and one number for each choice made.
 *
$legend
 */

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define ${P}_OBSERVATIONS $observation_count
#define ${P}_ACTIONS $action_count
#define ${P}_CHOICES $choice_count
#define ${P}_CONTROL_PERIOD $control_period /* seconds between calls, or 0 if the task has none */

typedef $action_type ${p}_action;

#ifdef __cplusplus
extern "C" {
#endif

/* Call at the start of an episode. It clears the memory, if there is any. */
void ${p}_reset(void);

/* Raw observation in, valid action out. It returns 0, or else how many of the observed choices had
 * a value outside their space, which the network could not see. */
int ${p}_act(const $observation_type observation[${P}_OBSERVATIONS],
    ${p}_action action[${P}_ACTIONS]);

/* The same, but never a choice whose flag is 0 among the ${P}_CHOICES in `allowed`.
 * A bit of a MultiBinary has two flags, for 0 and for 1. */
int ${p}_act_masked(const $observation_type observation[${P}_OBSERVATIONS],
    const unsigned char *allowed, ${p}_action action[${P}_ACTIONS]);

#ifdef __cplusplus
}
#endif

#ifndef ${P}_DECLARATIONS_ONLY

#define ${P}_MEMORY $memory
$network
/* `first` is the lowest choice, or the offset of a number. With `keeps_others`, one more input
 * holds a value that is none of the choices. */
static const struct {
    uint16_t choices;
    uint8_t keeps_others;
    $observation_type first;
} ${p}_observed[] = $observed;

/* If the observation holds the mask: each flag's place, or -1, and the value that forbids. */
static const struct { int32_t place; uint8_t forbidding; } ${p}_flags[] = $flags;
static const struct { float centre, gain; } ${p}_scaling[] = $scaling;
static const struct {
    uint16_t choices;
    uint8_t whole, is_bit;
    ${p}_action low, high;
} ${p}_heads[] = $heads;

/* The last outputs of one step are the last inputs of the next. C has no empty array. */
static float ${p}_memory[${P}_MEMORY ? ${P}_MEMORY : 1];

/* Each part of an observation is [before, height, width, after]. Only a picture has many cells. */
static const struct {
    int32_t before, height, width, after, rows, columns;
    float brightest;
} ${p}_parts[] = $parts;

static $observation_type ${p}_mean(const $observation_type *pixels, int part, int32_t cell)
{
    const int32_t height = ${p}_parts[part].height, width = ${p}_parts[part].width;
    const int32_t rows = ${p}_parts[part].rows, columns = ${p}_parts[part].columns;
    const int32_t row = cell / columns, column = cell % columns;
    $observation_type total = 0, count = 0;
    for (int32_t y = (row * height + rows - 1) / rows; y * rows < (row + 1) * height; y++)
        for (int32_t x = (column * width + columns - 1) / columns;
            x * columns < (column + 1) * width; x++, count++)
            total += pixels[(y * width + x) * ${p}_parts[part].after];
    return total / (count * ${p}_parts[part].brightest);
}

static void ${p}_pool(const $observation_type *raw, $observation_type *pooled)
{
    for (int part = 0; part < $part_count; part++)
        for (int32_t frame = 0; frame < ${p}_parts[part].before; frame++) {
            for (int32_t cell = 0; cell < ${p}_parts[part].rows * ${p}_parts[part].columns; cell++)
                for (int32_t channel = 0; channel < ${p}_parts[part].after; channel++)
                    *pooled++ = ${p}_mean(raw + channel, part, cell);
            raw += ${p}_parts[part].height * ${p}_parts[part].width * ${p}_parts[part].after;
        }
}

/* Half to even. Small maths libraries have no rintf. */
static float ${p}_nearest(float x)
{
    const float below = floorf(x), rest = x - below;
    return rest > 0.5f || (rest == 0.5f && fmodf(below, 2.0f) != 0.0f) ? below + 1.0f : below;
}

static ${p}_action ${p}_squash(float x, int head)
{
    const float low = (float)${p}_heads[head].low, high = (float)${p}_heads[head].high;
    if (low > -${P}_LARGEST && high < ${P}_LARGEST)
        x = 0.5f * ((high + low) + (high - low) * tanhf(x));
    else if (low > -${P}_LARGEST)
        x = low + fabsf(x);
    else if (high < ${P}_LARGEST)
        x = high - fabsf(x);
    if (${p}_heads[head].whole)
        x = ${p}_nearest(x);
    return x <= low ? ${p}_heads[head].low : x >= high ? ${p}_heads[head].high : (${p}_action)x;
}

void ${p}_reset(void)
{
    for (int cell = 0; cell < ${P}_MEMORY; cell++)
        ${p}_memory[cell] = 0.0f;
}

int ${p}_act_masked(const $observation_type observation[${P}_OBSERVATIONS],
    const unsigned char *allowed, ${p}_action action[${P}_ACTIONS])
{
    float values[${P}_INPUTS + ${P}_HIDDEN + ${P}_OUTPUTS] = {0}, *input = values;
    $observation_type pooled[$entry_count];
    unsigned char flags[$flag_count + 1];
    int unknown = 0;
    ${p}_pool(observation, pooled);
    for (int entry = 0; entry < $entry_count; entry++) {
        const $observation_type x = pooled[entry] - ${p}_observed[entry].first;
        int is_known = !${p}_observed[entry].choices;
        if (is_known)
            *input++ = (float)x;
        for (int choice = 0; choice < (int)${p}_observed[entry].choices; choice++) {
            is_known |= x == ($observation_type)choice;
            *input++ = x == ($observation_type)choice;
        }
        if (${p}_observed[entry].keeps_others)
            *input++ = is_known ? 0.0f : (float)pooled[entry];
        else
            unknown += !is_known;
    }
    if (!allowed && $flag_count) {
        for (int i = 0; i < $flag_count; i++)
            flags[i] = ${p}_flags[i].place < 0
                || observation[${p}_flags[i].place] != ${p}_flags[i].forbidding;
        allowed = flags;
    }
    for (int cell = 0; cell < ${P}_MEMORY; cell++)
        *input++ = ${p}_memory[cell];
    for (int i = 0; i < ${P}_INPUTS; i++) {
        const float scaled = (values[i] - ${p}_scaling[i].centre) * ${p}_scaling[i].gain;
        values[i] = ${p}_clip(scaled, ${P}_LARGEST);
    }

    const float *output = ${p}_forward(values);
    for (int head = 0; head < ${P}_ACTIONS; head++) {
        const int choices = ${p}_heads[head].choices;
        action[head] = choices
            ? ${p}_heads[head].low + (${p}_action)${p}_argmax(output, choices, allowed)
            : ${p}_squash(*output, head);
        output += choices ? choices : 1;
        if (allowed && ${p}_heads[head].is_bit && !(allowed[0] && allowed[1]))
            action[head] = allowed[1] != 0;
        if (allowed)
            allowed += ${p}_heads[head].is_bit ? 2 : choices;
    }
    for (int cell = 0; cell < ${P}_MEMORY; cell++)
        ${p}_memory[cell] = tanhf(*output++);
    return unknown;
}

int ${p}_act(const $observation_type observation[${P}_OBSERVATIONS],
    ${p}_action action[${P}_ACTIONS])
{
    return ${p}_act_masked(observation, NULL, action);
}

#endif
""")

MODEL = Template("""\
/* A model exported by evo, in C99. It allocates nothing. Link with -lm.
 * Task: $task
 *
 * Include this file, or compile it apart and include it with ${P}_DECLARATIONS_ONLY defined.
 *
$legend
 */

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ${P}_NUMBERS $number_count
#define ${P}_TEXTS $text_count
#define ${P}_TARGETS $target_count
#define ${P}_LABELS $label_count

typedef struct {
    double value;      /* a quantity, or the label's place among those of its target */
    const char *label; /* in UTF-8; NULL for a quantity */
} ${p}_prediction;

#ifdef __cplusplus
extern "C" {
#endif

/* Predict from one raw row. A missing number is NAN, and a missing text NULL.
 * `probabilities` is NULL, or has room for ${P}_LABELS: each target's labels in turn. */
void ${p}_predict(const double *numbers, const char *const *texts,
    ${p}_prediction predictions[${P}_TARGETS], float *probabilities);

#ifdef __cplusplus
}
#endif

#ifndef ${P}_DECLARATIONS_ONLY

#define ${P}_LIMIT $limit
#define ${P}_MISSING_NUMBERS $missing_number_count
#define ${P}_MISSING_TEXTS $missing_text_count
$network
static const double ${p}_missing_numbers[] = $missing_numbers;
static const char *const ${p}_missing_texts[] = $missing_texts;

/* Each takes the next so many offsets from UTC, which are for equal parts of a year. */
static const struct {
    uint16_t input;
    uint8_t marks_missing, utc_offsets;
    double fill, centre, spread, log_unit;
} ${p}_numbers[] = $numbers;
static const double ${p}_utc_offsets[] = $utc_offsets;

/* The trend and the cycles of a time. An input is 1 at its knot, and falls to 0 at the next. */
static const struct {
    uint16_t number, input;
    uint8_t knots, cyclic, stepped;
    double first, spacing;
} ${p}_splines[] = $splines;

/* Each takes the next so many categories. */
static const struct {
    uint16_t input;
    uint8_t marks_missing;
    uint16_t categories;
} ${p}_texts[] = $texts;
static const char *const ${p}_categories[] = $categories;

/* Each takes the next so many labels. A quantity has none. */
static const struct { uint16_t labels; double centre, spread; } ${p}_targets[] = $targets;
static const char *const ${p}_labels[] = $labels;

static int ${p}_find(const char *text, const char *const *known, int count)
{
    for (int i = 0; i < count; i++)
        if (!strcmp(text, known[i]))
            return i;
    return -1;
}

static void ${p}_encode_spline(int i, double x, float *inputs)
{
    const int knots = ${p}_splines[i].knots;
    double place = (x - ${p}_splines[i].first) / ${p}_splines[i].spacing;
    if (${p}_splines[i].stepped)
        place = floor(place + $rounding);
    place = ${p}_splines[i].cyclic
        ? fmod(fmod(place, knots) + knots, knots) : fmin(fmax(place, 0.0), knots - 1);
    const int below = (int)place;
    inputs[${p}_splines[i].input + below] = (float)(1.0 - (place - below));
    inputs[${p}_splines[i].input + (below + 1) % knots] = (float)(place - below);
}

static void ${p}_encode_numbers(const double *numbers, float *inputs)
{
    const double *utc_offsets = ${p}_utc_offsets;
    for (int i = 0; i < ${P}_NUMBERS; i++) {
        int missing = !isfinite(numbers[i]);
        for (int sign = 0; sign < ${P}_MISSING_NUMBERS; sign++)
            missing |= numbers[i] == ${p}_missing_numbers[sign];
        double x = missing ? ${p}_numbers[i].fill : numbers[i];
        const int parts = ${p}_numbers[i].utc_offsets;
        const double share_of_year = x / $year - floor(x / $year);
        const double local = parts ? x + utc_offsets[(int)(share_of_year * parts) % parts] : x;
        utc_offsets += parts;
        for (int spline = 0; spline < $spline_count; spline++)
            if (${p}_splines[spline].number == i && !missing)
                ${p}_encode_spline(spline, local, inputs);
        if (${p}_numbers[i].log_unit > 0.0) /* capped at log(1e300) */
            x = copysign(fmin(log(1.0 + fabs(x) / ${p}_numbers[i].log_unit), 690.7755279), x);
        x = (x - ${p}_numbers[i].centre) / ${p}_numbers[i].spread;
        inputs[${p}_numbers[i].input] = (float)fmin(fmax(x, -${P}_LIMIT), ${P}_LIMIT);
        if (${p}_numbers[i].marks_missing)
            inputs[${p}_numbers[i].input + 1] = (float)missing;
    }
}

static void ${p}_encode_texts(const char *const *texts, float *inputs)
{
    const char *const *categories = ${p}_categories;
    for (int i = 0; i < ${P}_TEXTS; i++) {
        const char *text = texts[i] ? texts[i] : "";
        const int count = ${p}_texts[i].categories, chosen = ${p}_find(text, categories, count);
        if (chosen >= 0)
            inputs[${p}_texts[i].input + chosen] = 1.0f;
        else if (${p}_texts[i].marks_missing)
            inputs[${p}_texts[i].input + count] =
                ${p}_find(text, ${p}_missing_texts, ${P}_MISSING_TEXTS) >= 0;
        categories += count;
    }
}

static void ${p}_softmax(const float *scores, int count, int best, float *probabilities)
{
    float total = 0.0f;
    for (int i = 0; i < count; i++)
        total += probabilities[i] = expf(scores[i] - scores[best]);
    for (int i = 0; i < count; i++)
        probabilities[i] /= total;
}

void ${p}_predict(const double *numbers, const char *const *texts,
    ${p}_prediction predictions[${P}_TARGETS], float *probabilities)
{
    float values[${P}_INPUTS + ${P}_HIDDEN + ${P}_OUTPUTS] = {0};
    ${p}_encode_numbers(numbers, values);
    ${p}_encode_texts(texts, values);

    const float *output = ${p}_forward(values);
    for (int i = 0, first_label = 0; i < ${P}_TARGETS; i++) {
        const int count = ${p}_targets[i].labels, best = ${p}_argmax(output, count, NULL);
        const double quantity = (double)*output * ${p}_targets[i].spread + ${p}_targets[i].centre;
        predictions[i].value = count ? best : quantity;
        predictions[i].label = count ? ${p}_labels[first_label + best] : NULL;
        if (probabilities)
            ${p}_softmax(output, count, best, probabilities + first_label);
        output += count ? count : 1;
        first_label += count;
    }
}

#endif
""")
