"""Jobs on Spark, which only starts the tasks and moves blocks of bytes between them."""
