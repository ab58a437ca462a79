# Prints the total of an order in cents: total.sh PRICE QUANTITY
echo $(($1 + $2))
