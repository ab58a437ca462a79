package schema

import "regexp"

var localReference = regexp.MustCompile(`("\$ref"\s*:\s*"#)(/|")`)

// Rebase returns doc for a place within a larger document, such as "/properties/input", with
// its references leading where they did. The place must have no dollar sign.
func Rebase(doc []byte, place string) []byte {
	return localReference.ReplaceAll(doc, []byte("${1}"+place+"${2}"))
}
