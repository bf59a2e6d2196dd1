/* The 20 types that are pinned in the nursery most often. An object counts once in each collection. */

sgen:::gc-obj-pinned
/arg4 == 0/
{
	this->prefix = copyinstr(arg2) == "" ? "" : strjoin(copyinstr(arg2), ".");
	@pins[strjoin(this->prefix, copyinstr(arg3))] = count();
}

END
{
	trunc(@pins, 20);
	printf("%-50s %10s\n", "TYPE", "PINS");
	printa("%-50s %@10d\n", @pins);
}
