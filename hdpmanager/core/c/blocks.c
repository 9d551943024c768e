/* Divides a block of lines among reducers, or by key. */
#include "core.h"

Py_ssize_t count_lines(Span block)
{
    Py_ssize_t count = 0;
    for (Span line; next_line(&block, &line);)
        count++;
    return count;
}

static uint32_t hadoop_hash(Span key, uint32_t seed)
{
    uint32_t hash = seed;
    for (Py_ssize_t i = 0; i < key.size; i++)
        hash = 31 * hash + (uint32_t)(signed char)key.start[i];
    return hash & 0x7FFFFFFF;
}

typedef struct {
    Py_ssize_t size;
    char *end;
} Part;

/* Return a list with one unfilled bytes object for each of `parts`, of the size given there. */
static PyObject *empty_blocks(Part *parts, int count)
{
    PyObject *blocks = PyList_New(count);
    for (int i = 0; blocks && i < count; i++) {
        PyObject *block = PyBytes_FromStringAndSize(NULL, parts[i].size);
        if (!block) {
            Py_DECREF(blocks);
            return NULL;
        }
        parts[i].end = PyBytes_AsString(block);
        PyList_SetItem(blocks, i, block);
    }
    return blocks;
}

PyObject *partition(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *bytes;
    Span block, rest, line;
    int part_count;
    unsigned int seed;
    Py_ssize_t width, number;
    if (!PyArg_ParseTuple(arguments, "OiIn", &bytes, &part_count, &seed, &width) ||
        !span_of(bytes, &block))
        return NULL;
    if (part_count < 1)
        return PyErr_Format(PyExc_ValueError, "there must be a part");
    Part *parts = PyMem_Calloc((size_t)part_count, sizeof(Part));
    uint32_t *part_of = PyMem_Calloc((size_t)count_lines(block), sizeof(uint32_t));
    PyObject *blocks = NULL;
    if (parts && part_of) {
        for (rest = block, number = 0; next_line(&rest, &line); number++) {
            Span key = key_of(line);
            key.size = Py_MIN(key.size, width);
            part_of[number] = hadoop_hash(key, seed) % (uint32_t)part_count;
            parts[part_of[number]].size += line.size + 1;
        }
        blocks = empty_blocks(parts, part_count);
    } else {
        PyErr_NoMemory();
    }
    for (rest = block, number = 0; blocks && next_line(&rest, &line); number++) {
        Part *part = &parts[part_of[number]];
        memcpy(part->end, line.start, (size_t)line.size + 1);
        part->end += line.size + 1;
    }
    PyMem_Free(parts);
    PyMem_Free(part_of);
    return blocks;
}

static bool append_text(PyObject *list, const char *data, Py_ssize_t size)
{
    PyObject *text = PyUnicode_DecodeUTF8(data, size, "surrogateescape");
    bool is_added = text && PyList_Append(list, text) == 0;
    Py_XDECREF(text);
    return is_added;
}

/* Take the first lines of `rest` that have `key`, and add a tab and each line's values. */
static bool gather_values(Span *rest, Span key, Buffer *values)
{
    for (Span after = *rest, line; next_line(&after, &line); *rest = after) {
        if (key_of(line).size != key.size || memcmp(line.start, key.start, (size_t)key.size))
            break;
        Span tab_and_values = {line.start + key.size, line.size - key.size};
        if (!tab_and_values.size)
            tab_and_values = (Span){"\t", 1};
        if (!buffer_add(values, tab_and_values.start, tab_and_values.size))
            return false;
    }
    return true;
}

PyObject *by_key(PyObject *Py_UNUSED(module), PyObject *block)
{
    Span rest, ahead, line;
    if (!span_of(block, &rest))
        return NULL;
    PyObject *keys = PyList_New(0), *joined = PyList_New(0);
    bool is_well = keys && joined;
    Buffer values;
    buffer_init(&values);
    for (ahead = rest; is_well && next_line(&ahead, &line); ahead = rest) {
        Span key = key_of(line);
        values.size = 0;
        is_well = gather_values(&rest, key, &values) && append_text(keys, key.start, key.size) &&
                  append_text(joined, values.data + 1, values.size - 1);
    }
    buffer_free(&values);
    PyObject *result = is_well ? PyTuple_Pack(2, keys, joined) : NULL;
    Py_XDECREF(keys);
    Py_XDECREF(joined);
    return result;
}
