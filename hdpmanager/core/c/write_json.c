/* Writes built-in values as JSON in UTF-8. */
#include "core.h"

#include <math.h>

enum { DEEPEST = 50 };

typedef struct {
    bool is_key, is_spaced;
} Style;

static bool write_value(Buffer *out, PyObject *value, int depth_left, Style style);

static inline bool write_word(Buffer *out, const char *word)
{
    return buffer_add(out, word, (Py_ssize_t)strlen(word));
}

static inline bool write_mark(Buffer *out, char mark, Style style)
{
    return buffer_add(out, (char[]){mark, ' '}, 1 + style.is_spaced);
}

static bool write_escape(Buffer *out, char byte)
{
    static const char named[] = "\"\\\b\f\n\r\t", names[] = "\"\\bfnrt";
    const char *found = byte ? strchr(named, byte) : NULL;
    if (found)
        return buffer_add(out, (char[]){'\\', names[found - named]}, 2);
    const char *digits = "0123456789abcdef";
    return buffer_add(out, (char[]){'\\', 'u', '0', '0', digits[byte >> 4], digits[byte & 15]}, 6);
}

static bool write_str(Buffer *out, PyObject *value, Style style)
{
    Py_ssize_t size, written = 0;
    const char *text = PyUnicode_AsUTF8AndSize(value, &size); /* This fails on a surrogate. */
    if (!text || !write_word(out, "\""))
        return false;
    for (Py_ssize_t i = 0; i < size; i++) {
        if (style.is_spaced && (unsigned char)text[i] > '~')
            return false;
        if ((unsigned char)text[i] >= ' ' && text[i] != '"' && text[i] != '\\')
            continue;
        if (!buffer_add(out, text + written, i - written) || !write_escape(out, text[i]))
            return false;
        written = i + 1;
    }
    return buffer_add(out, text + written, size - written) && write_word(out, "\"");
}

static bool write_int(Buffer *out, PyObject *value)
{
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    unsigned long long rest = (unsigned long long)number;
    char digits[24], *end = digits + sizeof digits, *start = end;
    if (number < 0)
        rest = -rest;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--start = '-';
    return !overflow && buffer_add(out, start, end - start);
}

static bool write_float(Buffer *out, PyObject *value, bool is_key)
{
    double number = PyFloat_AsDouble(value);
    if (isnan(number))
        return write_word(out, "NaN");
    if (isinf(number))
        return write_word(out, number < 0 ? "-Infinity" : "Infinity");
    if (is_key && number == 0 && signbit(number))
        return false;
    char *text = PyOS_double_to_string(number, 'r', 0, Py_DTSF_ADD_DOT_0, NULL);
    bool is_written = text && write_word(out, text);
    PyMem_Free(text);
    return is_written;
}

static bool write_array(Buffer *out, PyObject *items, int depth_left, Style style)
{
    bool is_tuple = PyTuple_CheckExact(items);
    Py_ssize_t count = is_tuple ? PyTuple_Size(items) : PyList_Size(items);
    if (!write_word(out, "["))
        return false;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = is_tuple ? PyTuple_GetItem(items, i) : PyList_GetItem(items, i);
        if ((i && !write_mark(out, ',', style)) || !write_value(out, item, depth_left, style))
            return false;
    }
    return write_word(out, "]");
}

static bool write_object(Buffer *out, PyObject *dict, int depth_left, Style style)
{
    PyObject *name, *item;
    Py_ssize_t position = 0;
    if (!write_word(out, "{"))
        return false;
    for (bool is_first = true; PyDict_Next(dict, &position, &name, &item); is_first = false) {
        if (!PyUnicode_CheckExact(name) || (!is_first && !write_mark(out, ',', style)))
            return false;
        if (!write_str(out, name, style) || !write_mark(out, ':', style))
            return false;
        if (!write_value(out, item, depth_left, style))
            return false;
    }
    return write_word(out, "}");
}

/* Write a value. Dicts and negative zeros in a key are left to Python, for their canonical form. */
static bool write_value(Buffer *out, PyObject *value, int depth_left, Style style)
{
    if (PyUnicode_CheckExact(value))
        return write_str(out, value, style);
    if (PyLong_CheckExact(value))
        return write_int(out, value);
    if (PyFloat_CheckExact(value))
        return write_float(out, value, style.is_key);
    if (value == Py_None || PyBool_Check(value))
        return write_word(out, value == Py_None ? "null" : value == Py_True ? "true" : "false");
    if (!depth_left)
        return false;
    if (PyTuple_CheckExact(value) || PyList_CheckExact(value))
        return write_array(out, value, depth_left - 1, style);
    return PyDict_CheckExact(value) && !style.is_key &&
           write_object(out, value, depth_left - 1, style);
}

bool write_json(Buffer *out, PyObject *value, JsonLevel level, bool is_key)
{
    if (level == NO_JSON)
        return false;
    Py_ssize_t start = out->size;
    int depth = level == FLAT_JSON ? PyTuple_CheckExact(value) : DEEPEST;
    if (write_value(out, value, depth, (Style){is_key, level == SPACED_JSON}))
        return true;
    PyErr_Clear();
    out->size = start;
    return false;
}

PyObject *plain_dumps(PyObject *Py_UNUSED(module), PyObject *value)
{
    Buffer out;
    buffer_init(&out);
    PyObject *text = write_json(&out, value, ANY_JSON, false)
                         ? PyUnicode_FromStringAndSize(out.data, out.size)
                         : Py_NewRef(Py_None);
    buffer_free(&out);
    return text;
}
