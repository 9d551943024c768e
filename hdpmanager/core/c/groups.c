/* A collector with one line for each key, to which its values are added. */
#include "core.h"

/* The formula for `size` is the Python twin's, so that both are full at the same record. */
enum { KEY_COST = 300, BYTE_COST = 3 };
/* Finding a group is mostly waiting for memory, so lines are queued and looked up together. */
enum { QUEUE_LINES = 32, QUEUE_BYTES = 4096 };

/* Two numbers of at most so many digits have a sum that fits in 64 bits. */
enum { MOST_DIGITS = 18, TOTAL_BYTES = 24 };
static const int64_t TOO_LARGE = 1000000000000000000;

typedef struct {
    char *line;
    Py_ssize_t size, room, key_size, values;
    /* The group's first `added` values are not in the line, but are added up in `total`. */
    Py_ssize_t added;
    int64_t total;
} Group;

typedef struct {
    uint32_t hash;
    uint32_t number; /* This is the group's number, counted from 1. An empty slot has 0. */
} Slot;

typedef struct {
    Py_ssize_t size, key_size;
    uint32_t hash;
} Queued;

typedef struct {
    Collector base; /* `base.size` counts each queued line as a new key, so is an upper bound. */
    Group *groups; /* The groups are in the order in which their keys came. */
    Slot *slots;   /* The slots are an open hash table, at most half full. */
    size_t count, slot_count;
    uint64_t seed;
    Buffer queue_text;
    Queued queue[QUEUE_LINES];
    int queue_length;
    bool is_adding;
    Py_ssize_t numbers_added, totals_taken;
} Groups;

static bool no_memory(void)
{
    PyErr_NoMemory();
    return false;
}

static bool grow_table(Groups *self)
{
    size_t slot_count = self->slot_count ? 2 * self->slot_count : 64;
    if (slot_count / 2 > UINT32_MAX)
        return no_memory();
    Group *groups = PyMem_Realloc(self->groups, slot_count / 2 * sizeof(Group));
    if (!groups)
        return no_memory();
    self->groups = groups;
    Slot *slots = PyMem_Calloc(slot_count, sizeof(Slot));
    if (!slots)
        return no_memory();
    for (size_t old = 0; old < self->slot_count; old++) {
        if (!self->slots[old].number)
            continue;
        size_t place = self->slots[old].hash;
        while (slots[place &= slot_count - 1].number)
            place++;
        slots[place] = self->slots[old];
    }
    PyMem_Free(self->slots);
    self->slots = slots;
    self->slot_count = slot_count;
    return true;
}

static bool extend(Group *group, const char *data, Py_ssize_t size)
{
    if (!group->line || size > group->room - group->size) {
        size_t room = (size_t)group->size + (size_t)group->size / 2 + (size_t)size + 16;
        char *line = PyMem_Realloc(group->line, room);
        if (!line)
            return no_memory();
        group->line = line;
        group->room = (Py_ssize_t)room;
    }
    memcpy(group->line + group->size, data, (size_t)size);
    group->size += size;
    return true;
}

static Group *find_or_add(Groups *self, Span key, uint32_t hash)
{
    if (2 * self->count >= self->slot_count && !grow_table(self))
        return NULL;
    size_t place = hash;
    for (Slot slot; (slot = self->slots[place &= self->slot_count - 1]).number; place++) {
        Group *group = &self->groups[slot.number - 1];
        if (slot.hash == hash && group->key_size == key.size &&
            !memcmp(group->line, key.start, (size_t)key.size))
            return group;
    }
    Group *group = &self->groups[self->count];
    *group = (Group){.key_size = key.size};
    if (!extend(group, key.start, key.size))
        return NULL;
    self->slots[place] = (Slot){hash, (uint32_t)++self->count};
    self->base.size += KEY_COST + BYTE_COST * key.size;
    return group;
}

static inline Py_ssize_t cost_if_new(Py_ssize_t line_size)
{
    return KEY_COST + BYTE_COST * line_size;
}

/* Add a value to the group's total, or return false if it must wait as text. */
static inline bool add_to_total(Group *group, Span value)
{
    bool is_negative = value.size > 0 && *value.start == '-';
    const char *digit = value.start + is_negative, *end = value.start + value.size;
    if (group->values || digit >= end || end - digit > MOST_DIGITS || group->total >= TOO_LARGE ||
        group->total <= -TOO_LARGE)
        return false;
    int64_t number = 0;
    for (; digit < end; digit++) {
        if (*digit < '0' || *digit > '9')
            return false;
        number = 10 * number + (*digit - '0');
    }
    group->total += is_negative ? -number : number;
    group->added++;
    return true;
}

/* Write a tab and the group's total, if it has one, so that they end at `end`. Return the start. */
static char *spell_total(const Group *group, char *end)
{
    if (!group->added)
        return end;
    int64_t rest = group->total < 0 ? -group->total : group->total;
    do
        *--end = (char)('0' + rest % 10);
    while (rest /= 10);
    if (group->total < 0)
        *--end = '-';
    *--end = '\t';
    return end;
}

static bool add_to_group(Groups *self, const char *line, Queued queued)
{
    Py_ssize_t value_size = queued.size - queued.key_size;
    Group *group = find_or_add(self, (Span){line, queued.key_size}, queued.hash);
    if (group && self->is_adding && value_size &&
        add_to_total(group, (Span){line + queued.key_size + 1, value_size - 1}))
        return true;
    if (!group || !extend(group, line + queued.key_size, value_size))
        return false;
    group->values += value_size > 0;
    self->base.size += BYTE_COST * value_size;
    return true;
}

/* Prefetch the first slot that each line will try. Unless inlined, GCC would drop the call. */
static inline __attribute__((always_inline)) void prefetch_groups(Groups *self)
{
    Group *likely[QUEUE_LINES];
    int count = 0;
    for (int i = 0; i < self->queue_length; i++)
        __builtin_prefetch(&self->slots[self->queue[i].hash & (self->slot_count - 1)]);
    for (int i = 0; i < self->queue_length; i++) {
        Slot slot = self->slots[self->queue[i].hash & (self->slot_count - 1)];
        if (slot.number)
            __builtin_prefetch(likely[count++] = &self->groups[slot.number - 1]);
    }
    for (int i = 0; i < count; i++) {
        __builtin_prefetch(likely[i]->line);
        __builtin_prefetch(likely[i]->line + likely[i]->size);
    }
}

/* Move the queued lines into their groups, as must be done before the groups or their size are
 * read. If memory runs out, the lines that are not yet in a group stay in the queue.
 */
static bool empty_queue(Groups *self)
{
    if (self->slots)
        prefetch_groups(self);
    Buffer *text = &self->queue_text;
    const char *line = text->data;
    int done = 0;
    while (done < self->queue_length && add_to_group(self, line, self->queue[done])) {
        self->base.size -= cost_if_new(self->queue[done].size);
        line += self->queue[done++].size;
    }
    self->queue_length -= done;
    if (!self->queue_length) {
        buffer_free(text);
        return true;
    }
    text->size -= line - text->data;
    memmove(text->data, line, (size_t)text->size);
    memmove(self->queue, self->queue + done, (size_t)self->queue_length * sizeof(Queued));
    return false;
}

static bool add_line(Collector *base, const char *line, Py_ssize_t size)
{
    Groups *self = (Groups *)base;
    if (!buffer_add(&self->queue_text, line, size))
        return false;
    Span key = key_of((Span){line, size});
    uint32_t hash = (uint32_t)hash_bytes(key.start, key.size, self->seed);
    self->queue[self->queue_length++] = (Queued){size, key.size, hash};
    base->size += cost_if_new(size);
    bool has_room = self->queue_length < QUEUE_LINES && self->queue_text.size < QUEUE_BYTES;
    if ((has_room && base->size <= base->capacity) || empty_queue(self))
        return true;
    /* The caller gets an error for this line, so this line alone must be gone. */
    self->queue_length--;
    self->queue_text.size -= size;
    base->size -= cost_if_new(size);
    return false;
}

static void drop_values(Groups *self, Group *group)
{
    self->base.size -= BYTE_COST * (group->size - group->key_size);
    group->size = group->key_size;
    if (group->added > 1) {
        self->numbers_added += group->added;
        self->totals_taken++;
    }
    group->values = group->added = group->total = 0;
    char *line = PyMem_Realloc(group->line, (size_t)group->size + 16);
    if (line) {
        group->line = line;
        group->room = group->size + 16;
    }
}

static inline Py_ssize_t waiting_values(const Group *group)
{
    return group->values + (group->added > 0);
}

static inline char *copy_to(char *target, const char *start, const char *end)
{
    memcpy(target, start, (size_t)(end - start));
    return target + (end - start);
}

static PyObject *take(PyObject *object, PyObject *number)
{
    Groups *self = (Groups *)object;
    Py_ssize_t least_values = PyLong_AsSsize_t(number), size = 0;
    if (PyErr_Occurred() || !empty_queue(self))
        return NULL;
    char total[TOTAL_BYTES], *total_end = total + TOTAL_BYTES;
    for (size_t i = 0; i < self->count; i++) {
        Group *group = &self->groups[i];
        if (waiting_values(group) >= least_values)
            size += group->size + (total_end - spell_total(group, total_end)) + 1;
    }
    PyObject *block = PyBytes_FromStringAndSize(NULL, size);
    char *end = block ? PyBytes_AsString(block) : NULL;
    for (size_t i = 0; block && i < self->count; i++) {
        Group *group = &self->groups[i];
        if (waiting_values(group) >= least_values) {
            end = copy_to(end, group->line, group->line + group->key_size);
            end = copy_to(end, spell_total(group, total_end), total_end);
            end = copy_to(end, group->line + group->key_size, group->line + group->size);
            *end++ = '\n';
            drop_values(self, group);
        }
    }
    return block;
}

static PyObject *count_values(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    Groups *self = (Groups *)object;
    if (!empty_queue(self))
        return NULL;
    Py_ssize_t values = 0;
    for (size_t i = 0; i < self->count; i++)
        values += self->groups[i].values + self->groups[i].added;
    return PyLong_FromSsize_t(values);
}

static PyObject *start_adding(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    Groups *self = (Groups *)object;
    if (!empty_queue(self))
        return NULL;
    self->is_adding = true;
    return Py_NewRef(Py_None);
}

static PyObject *count_added(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    Groups *self = (Groups *)object;
    return Py_BuildValue("nn", self->numbers_added, self->totals_taken);
}

static Py_ssize_t length(PyObject *object)
{
    Groups *self = (Groups *)object;
    return empty_queue(self) ? (Py_ssize_t)self->count : -1;
}

static PyObject *get_size(PyObject *object, void *Py_UNUSED(closure))
{
    Groups *self = (Groups *)object;
    return empty_queue(self) ? PyLong_FromSsize_t(self->base.size) : NULL;
}

static void free_groups(Groups *self)
{
    for (size_t i = 0; i < self->count; i++)
        PyMem_Free(self->groups[i].line);
    PyMem_Free(self->groups);
    PyMem_Free(self->slots);
    self->groups = NULL;
    self->slots = NULL;
    self->count = self->slot_count = 0;
    self->base.size = self->queue_length = 0;
    buffer_free(&self->queue_text);
}

static PyObject *clear(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    free_groups((Groups *)object);
    return Py_NewRef(Py_None);
}

static PyObject *groups_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(named))
{
    Groups *self = (Groups *)collector_new(type, arguments, add_line);
    if (self) {
        /* The address is random, so no input can make keys collide every time. */
        self->seed = (uintptr_t)self * 0x9E3779B97F4A7C15u;
        buffer_init(&self->queue_text);
    }
    return (PyObject *)self;
}

static void groups_dealloc(PyObject *object)
{
    free_groups((Groups *)object);
    collector_dealloc(object);
}

static PyMethodDef methods[] = {
    {"take", take, METH_O, NULL},
    {"count_values", count_values, METH_NOARGS, NULL},
    {"start_adding", start_adding, METH_NOARGS, NULL},
    {"count_added", count_added, METH_NOARGS, NULL},
    {"clear", clear, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"size", get_size, NULL, NULL, NULL},
    {0},
};

PyType_Spec groups_spec = {
    .name = "hdpmanager.core._c.Groups",
    .basicsize = sizeof(Groups),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = (PyType_Slot[]){
        {Py_tp_new, groups_new},
        {Py_tp_dealloc, groups_dealloc},
        {Py_tp_methods, methods},
        {Py_tp_getset, properties},
        {Py_sq_length, length},
        {0},
    },
};
