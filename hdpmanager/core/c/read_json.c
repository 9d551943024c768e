/* Parses JSON into built-in values, and leaves whatever is wrong or rare to Python.
 *
 * The text ends in a NUL, which nothing here accepts, so no function reads past the end. Each
 * function advances a cursor, and a `read_` function gives up by returning NULL or false.
 */
#include "core.h"

enum { DEEPEST = 50, NAME_SLOTS = 1024, LONGEST_NAME = 64 };

typedef const char **Cursor;

static PyObject *read_value(Cursor at, int depth_left);

static inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

static inline void skip_space(Cursor at)
{
    while (**at == ' ' || **at == '\t' || **at == '\n' || **at == '\r')
        ++*at;
}

static inline bool take(Cursor at, char byte)
{
    bool is_there = **at == byte;
    *at += is_there;
    return is_there;
}

static bool take_word(Cursor at, const char *word)
{
    bool is_there = !strncmp(*at, word, strlen(word));
    *at += is_there ? strlen(word) : 0;
    return is_there;
}

static inline bool take_digits(Cursor at)
{
    const char *start = *at;
    while (is_digit(**at))
        ++*at;
    return *at > start;
}

/* Take the text up to a quote, a backslash or a control character. */
static inline Span take_plain_text(Cursor at)
{
    const char *start = *at, *end = start;
    while ((unsigned char)*end >= ' ' && *end != '"' && *end != '\\')
        end++;
    *at = end;
    return (Span){start, end - start};
}

/* Take four hexadecimal digits and return their value, or -1 if they are not there. */
static long take_code(Cursor at)
{
    long code = 0;
    for (int i = 0; i < 4; i++, ++*at) {
        int letter = (**at | 0x20) - 'a';
        if (!is_digit(**at) && (letter < 0 || letter > 5))
            return -1;
        code = 16 * code + (is_digit(**at) ? **at - '0' : letter + 10);
    }
    return code;
}

/* Append a code point as UTF-8. A lone surrogate becomes bytes that will not decode. */
static bool add_character(Buffer *text, long code)
{
    static const unsigned char first_bits[] = {0x00, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    char bytes[4] = {(char)(first_bits[more] | code >> 6 * more)};
    for (int i = 1; i <= more; i++)
        bytes[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3F));
    return buffer_add(text, bytes, 1 + more);
}

static bool add_escaped(Cursor at, Buffer *text)
{
    static const char names[] = "\"\\/bfnrt", named[] = "\"\\/\b\f\n\r\t";
    if (!take(at, 'u')) {
        const char *found = **at ? strchr(names, *(*at)++) : NULL;
        return found && buffer_add(text, named + (found - names), 1);
    }
    long code = take_code(at);
    if (code >= 0xD800 && code < 0xDC00) {
        long low = take_word(at, "\\u") ? take_code(at) : -1;
        code = low >= 0xDC00 && low < 0xE000 ? 0x10000 + (code - 0xD800) * 1024 + low - 0xDC00 : -1;
    }
    return code >= 0 && add_character(text, code);
}

/* Read a string. The cursor must be just after the opening quote. */
static PyObject *read_str(Cursor at)
{
    Span plain = take_plain_text(at);
    if (take(at, '"'))
        return PyUnicode_FromStringAndSize(plain.start, plain.size);
    PyObject *value = NULL;
    Buffer text;
    buffer_init(&text);
    while (buffer_add(&text, plain.start, plain.size)) {
        if (take(at, '"'))
            value = PyUnicode_FromStringAndSize(text.data, text.size);
        if (value || PyErr_Occurred() || !take(at, '\\') || !add_escaped(at, &text))
            break;
        plain = take_plain_text(at);
    }
    buffer_free(&text);
    return value;
}

/* Read a member's name. Records repeat their names, so recent ones are cached with their hashes. */
static PyObject *read_name(Cursor at)
{
    static struct {
        PyObject *name;
        Span text;
    } slots[NAME_SLOTS];
    const char *after = *at;
    Span text = take_plain_text(&after);
    if (!take(&after, '"') || text.size > LONGEST_NAME)
        return read_str(at);
    *at = after;
    size_t slot = hash_bytes(text.start, text.size, 0) % NAME_SLOTS;
    Span known = slots[slot].text;
    bool may_be_known = known.start && known.size == text.size;
    if (may_be_known && !memcmp(known.start, text.start, (size_t)text.size))
        return Py_NewRef(slots[slot].name);
    PyObject *name = PyUnicode_FromStringAndSize(text.start, text.size);
    if (name && (text.start = PyUnicode_AsUTF8AndSize(name, NULL))) {
        Py_XDECREF(slots[slot].name);
        slots[slot].name = Py_NewRef(name);
        slots[slot].text = text;
        return name;
    }
    Py_XDECREF(name);
    return NULL;
}

static PyObject *read_number(Cursor at)
{
    const char *start = *at;
    bool is_negative = take(at, '-');
    if (**at == 'I' && take_word(at, "Infinity"))
        return PyFloat_FromDouble(is_negative ? -HUGE_VAL : HUGE_VAL);
    if (!take(at, '0') && !take_digits(at))
        return NULL;
    const char *whole_end = *at;
    if (take(at, '.') && !take_digits(at))
        return NULL;
    if (take(at, 'e') || take(at, 'E')) {
        if (!take(at, '+'))
            take(at, '-');
        if (!take_digits(at))
            return NULL;
    }
    if (*at > whole_end) {
        char *end;
        double number = PyOS_string_to_double(start, &end, NULL);
        return end == *at && !PyErr_Occurred() ? PyFloat_FromDouble(number) : NULL;
    }
    if (whole_end - start - is_negative > 18)
        return NULL;
    long long number = 0;
    for (const char *digit = start + is_negative; digit < whole_end; digit++)
        number = 10 * number + (*digit - '0');
    return PyLong_FromLongLong(is_negative ? -number : number);
}

static bool read_item(Cursor at, PyObject *list, int depth_left)
{
    PyObject *item = read_value(at, depth_left);
    bool is_added = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return is_added;
}

static bool read_member(Cursor at, PyObject *dict, int depth_left)
{
    PyObject *name = take(at, '"') ? read_name(at) : NULL, *item = NULL;
    skip_space(at);
    if (name && take(at, ':')) {
        skip_space(at);
        item = read_value(at, depth_left);
    }
    bool is_added = item && PyDict_SetItem(dict, name, item) == 0;
    Py_XDECREF(name);
    Py_XDECREF(item);
    return is_added;
}

static PyObject *read_container(Cursor at, char closing, int depth_left)
{
    PyObject *container = closing == ']' ? PyList_New(0) : PyDict_New();
    skip_space(at);
    if (!container || take(at, closing))
        return container;
    while ((closing == ']' ? read_item : read_member)(at, container, depth_left)) {
        skip_space(at);
        if (take(at, closing))
            return container;
        if (!take(at, ','))
            break;
        skip_space(at);
    }
    Py_DECREF(container);
    return NULL;
}

static PyObject *read_value(Cursor at, int depth_left)
{
    if (take(at, '"'))
        return read_str(at);
    if (is_digit(**at) || **at == '-' || **at == 'I')
        return read_number(at);
    if (**at == '[' || **at == '{') {
        char closing = *(*at)++ == '[' ? ']' : '}';
        return depth_left ? read_container(at, closing, depth_left - 1) : NULL;
    }
    if (take_word(at, "null"))
        return Py_NewRef(Py_None);
    if (take_word(at, "true"))
        return Py_NewRef(Py_True);
    return take_word(at, "false") ? Py_NewRef(Py_False) : NULL;
}

/* Read one value, or a tuple of several values that have tabs between them. */
static PyObject *read_fields(const char *text, const char *end)
{
    PyObject *first = read_value(&text, DEEPEST);
    if (!first || text == end)
        return first;
    PyObject *fields = Py_BuildValue("[N]", first), *record = NULL;
    while (fields && !record && take(&text, '\t') && read_item(&text, fields, DEEPEST))
        if (text == end)
            record = PyList_AsTuple(fields);
    Py_XDECREF(fields);
    return record;
}

PyObject *loads(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "loads takes a reader and a text");
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(arguments[1], &size);
    PyObject *record = text ? read_fields(text, text + size) : NULL;
    if (record)
        return record;
    PyErr_Clear();
    return PyObject_CallFunctionObjArgs(arguments[0], arguments[1], NULL);
}
