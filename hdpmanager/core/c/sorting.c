/* Sorts lines by their bytes. A merge sort is used, so sorted stretches cost little. */
#include "core.h"

typedef struct {
    uint64_t head; /* This holds the first bytes that can differ, as a number that sorts alike. */
    Span text;
} Line;

static inline bool is_before(const Line *left, const Line *right)
{
    if (left->head != right->head)
        return left->head < right->head;
    size_t size = (size_t)Py_MIN(left->text.size, right->text.size);
    int order = memcmp(left->text.start, right->text.start, size);
    return order ? order < 0 : left->text.size < right->text.size;
}

/* Sort the lines in place. `spare` must have room for half of them. */
static void merge_sort(Line *lines, Py_ssize_t count, Line *spare)
{
    Py_ssize_t half = count / 2;
    if (!half)
        return;
    merge_sort(lines, half, spare);
    merge_sort(lines + half, count - half, spare);
    if (!is_before(&lines[half], &lines[half - 1]))
        return;
    memcpy(spare, lines, (size_t)half * sizeof(Line));
    Line *left = spare, *right = lines + half, *out = lines;
    while (left < spare + half && right < lines + count) {
        bool takes_right = is_before(right, left); /* A branch here would often be mispredicted. */
        *out++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(out, left, (size_t)(spare + half - left) * sizeof(Line));
}

static void set_heads(Line *lines, Py_ssize_t count)
{
    Py_ssize_t shared = count ? lines[0].text.size : 0;
    for (Py_ssize_t i = 1; i < count; i++) {
        Py_ssize_t most = Py_MIN(shared, lines[i].text.size);
        shared = 0;
        while (shared < most && lines[i].text.start[shared] == lines[0].text.start[shared])
            shared++;
    }
    for (Line *line = lines; line < lines + count; line++)
        for (Py_ssize_t i = shared; i < shared + 8; i++)
            line->head = line->head << 8 | (i < line->text.size ? (uint8_t)line->text.start[i] : 0);
}

PyObject *sort_lines(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    Span block;
    if (!span_of(bytes, &block))
        return NULL;
    Py_ssize_t count = count_lines(block);
    Line *lines = PyMem_Calloc((size_t)(count + count / 2), sizeof(Line));
    if (!lines)
        return PyErr_NoMemory();
    Span rest = block;
    for (Py_ssize_t i = 0; i < count; i++)
        next_line(&rest, &lines[i].text);
    set_heads(lines, count);
    merge_sort(lines, count, lines + count);
    PyObject *sorted = PyBytes_FromStringAndSize(NULL, block.size - rest.size);
    char *end = sorted ? PyBytes_AsString(sorted) : NULL;
    for (Line *line = lines; sorted && line < lines + count; line++) {
        memcpy(end, line->text.start, (size_t)line->text.size + 1);
        end += line->text.size + 1;
    }
    PyMem_Free(lines);
    return sorted;
}
