# Runs total.sh in a process of its own, where an early exit cannot pass for success.
status=0
expect() {
	got=$(sh total.sh "$1" "$2")
	if [ "$got" = "$3" ]; then
		echo "ok   total.sh $1 $2"
	else
		echo "FAIL total.sh $1 $2: got $got, want $3"
		status=1
	fi
}
expect 2 2 4
expect 250 3 750
expect 199 0 0
exit $status
