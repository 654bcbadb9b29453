package diff

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A current server takes no webhook with side effects, but one registered through v1beta1 still runs.
func TestRepliesThatAreNoVerdictOnAnObject(t *testing.T) {
	for name, c := range map[string]struct {
		reply    error
		noAnswer bool
	}{
		"a webhook with side effects": {apierrors.NewBadRequest(`admission webhook "a.test" does not support dry run`), true},
		"a webhook that is down":      {apierrors.NewInternalError(errors.New(`failed calling webhook "a.test": EOF`)), true},
		"a webhook's denial":          {apierrors.NewBadRequest(`admission webhook "a.test" denied the request: no`), false},
		"a request over 3 MiB":        {apierrors.NewRequestEntityTooLargeError("limit is 3145728"), false},
	} {
		if why := whyNoAnswer(c.reply); (why != "") != c.noAnswer || !c.noAnswer && !isRefusal(c.reply) {
			t.Errorf("%s: no answer because %q, a refusal: %t", name, why, isRefusal(c.reply))
		}
	}
}
