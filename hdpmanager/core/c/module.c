/* The extension module, hdpmanager.core._c. */
#include "core.h"

static PyMethodDef functions[] = {
    {"by_key", by_key, METH_O, NULL},
    {"loads", (PyCFunction)(void (*)(void))loads, METH_FASTCALL, NULL},
    {"partition", partition, METH_VARARGS, NULL},
    {"plain_dumps", plain_dumps, METH_O, NULL},
    {"sort_lines", sort_lines, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "hdpmanager.core._c",
    .m_size = -1,
    .m_methods = functions,
};

static bool add_type(PyObject *module, PyType_Spec *spec, PyObject *base)
{
    PyObject *type = PyType_FromSpecWithBases(spec, base);
    bool is_added = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
    Py_XDECREF(type);
    return is_added;
}

PyMODINIT_FUNC PyInit__c(void)
{
    PyObject *module = PyModule_Create(&definition);
    PyObject *base = module ? PyType_FromSpec(&collector_spec) : NULL;
    if (!base || !add_type(module, &lines_spec, base) || !add_type(module, &groups_spec, base) ||
        !add_type(module, &gate_spec, NULL))
        Py_CLEAR(module);
    Py_XDECREF(base);
    return module;
}
