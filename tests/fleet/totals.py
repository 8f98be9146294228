"""Has Spark read a table, and prints its totals by function, or the answer to a statement."""

import sys

from pyspark.sql import SparkSession

TOTALS = "SELECT sym, sum(period), sum(samples) FROM samples WHERE stack[0] = sym GROUP BY sym"

spark = SparkSession.builder.getOrCreate()
spark.read.parquet(sys.argv[1]).createOrReplaceTempView("samples")
for row in spark.sql(sys.argv[2] if len(sys.argv) > 2 else TOTALS).collect():
    print(*row, sep="\t")
