# Several numeric columns, or several binary ones: target.column=[a,b].
task: multioutput
