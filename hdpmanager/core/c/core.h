/* The C core. Its twin in ../python says what it must do.
 *
 * The C code takes exact built-in types and leaves all else to Python, so errors read the same.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* buffer.c: a growing buffer. A Buffer points into itself, so it must not be copied. */

typedef struct {
    char *data;
    Py_ssize_t size, room;
    char first[256];
} Buffer;

void buffer_init(Buffer *buffer);
/* Free the memory. The buffer is then empty, and can be used again. */
void buffer_free(Buffer *buffer);
bool buffer_grow(Buffer *buffer, Py_ssize_t more);

/* Append `data`. Return false, with MemoryError set, if memory runs out. */
static inline bool buffer_add(Buffer *buffer, const char *data, Py_ssize_t size)
{
    if (size > buffer->room - buffer->size && !buffer_grow(buffer, size))
        return false;
    memcpy(buffer->data + buffer->size, data, (size_t)size);
    buffer->size += size;
    return true;
}

/* write_json.c and read_json.c */

typedef enum { NO_JSON, FLAT_JSON, ANY_JSON, SPACED_JSON } JsonLevel;

/* Append `value` as JSON, or return false to leave it to Python. Run no Python, set no error. */
bool write_json(Buffer *out, PyObject *value, JsonLevel level, bool is_key);
PyObject *plain_dumps(PyObject *module, PyObject *value);
PyObject *loads(PyObject *module, PyObject *const *arguments, Py_ssize_t count);

/* collector.c: what LineCollector and Groups share. They differ in where an encoded record goes. */

typedef struct Collector Collector;
typedef bool (*AddLine)(Collector *self, const char *line, Py_ssize_t size);

struct Collector {
    PyObject_HEAD
    PyObject *key_bytes, *value_bytes, *other_line, *on_full;
    int json_keys, json_values;
    Py_ssize_t size, capacity;
    AddLine add_line;
};

PyObject *collector_new(PyTypeObject *type, PyObject *arguments, AddLine add_line);
void collector_dealloc(PyObject *self);
extern PyType_Spec collector_spec, lines_spec, groups_spec;

/* gate.c */

extern PyType_Spec gate_spec;

/* blocks.c and sorting.c: blocks of lines. What follows the last LF is not a line. */

typedef struct {
    const char *start;
    Py_ssize_t size;
} Span;

/* Move the first line of `rest` to `line`, without its LF. Return false if there is no line. */
static inline bool next_line(Span *rest, Span *line)
{
    const char *end = memchr(rest->start, '\n', (size_t)rest->size);
    if (!end)
        return false;
    *line = (Span){rest->start, end - rest->start};
    *rest = (Span){end + 1, rest->size - line->size - 1};
    return true;
}

static inline Span key_of(Span line)
{
    const char *tab = memchr(line.start, '\t', (size_t)line.size);
    return (Span){line.start, tab ? tab - line.start : line.size};
}

/* Point `span` at the content of `bytes`. Return false, with TypeError set, for any other type. */
static inline bool span_of(PyObject *bytes, Span *span)
{
    char *start;
    if (PyBytes_AsStringAndSize(bytes, &start, &span->size) < 0)
        return false;
    span->start = start;
    return true;
}

Py_ssize_t count_lines(Span block);
PyObject *partition(PyObject *module, PyObject *arguments);
PyObject *by_key(PyObject *module, PyObject *block);
PyObject *sort_lines(PyObject *module, PyObject *block);

static inline uint64_t hash_bytes(const char *data, Py_ssize_t size, uint64_t seed)
{
    uint64_t hash = seed + (uint64_t)size;
    for (; size > 0; data += 8, size -= 8) {
        uint64_t word = 0;
        if (size >= 8)
            memcpy(&word, data, 8);
        else
            for (Py_ssize_t i = 0; i < size; i++)
                word = word << 8 | (unsigned char)data[i];
        hash = (hash ^ word) * 0x9E3779B97F4A7C15u;
        hash ^= hash >> 32;
    }
    return hash * 0x9E3779B97F4A7C15u >> 32;
}
