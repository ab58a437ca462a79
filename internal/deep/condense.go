package deep

import (
	"reflect"
	"slices"
)

// Condense shortens, in place, lists of changes that follow one another. It drops
// those that a later one supersedes, and folds the additions to each place into the
// first. What is left has the same effect, and conflicts with the same changes.
func Condense(lists [][]Change) (err error) {
	defer catch(&err)
	var places Writes[*Change]
	for _, list := range lists {
		if slices.ContainsFunc(list, Change.isEcho) {
			return nil // a change that is superseded in one place may still show in another
		}
		for i := range list {
			places.add(&list[i], &list[i], func(*Change) bool { return true })
		}
	}
	needed := map[*Change]bool{}
	fold(&places, needed)
	for i, list := range lists {
		lists[i] = list[:0]
		for j := range list {
			if needed[&list[j]] {
				lists[i] = append(lists[i], list[j])
			}
		}
	}
	return nil
}

// fold leaves one change of each op for a place, and for every place inside it.
func fold(place *Writes[*Change], needed map[*Change]bool) {
	for o, changes := range place.by {
		if len(changes) == 0 {
			continue
		}
		one := changes[0]
		for _, next := range changes[1:] {
			switch op(o) {
			case opAdd:
				add(one.value, next.value, +1)
			case opAppend:
				one.value = reflect.AppendSlice(one.value, next.value)
			default:
				one = next
			}
		}
		needed[one] = true
	}
	for _, inner := range place.inside {
		fold(inner, needed)
	}
}
